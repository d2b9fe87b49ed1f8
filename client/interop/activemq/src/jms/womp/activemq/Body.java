package womp.activemq;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import javax.jms.BytesMessage;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageEOFException;
import javax.jms.ObjectMessage;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;

/** A message's body, in a form that can be compared. A ByteBuffer stands for an array of bytes. */
record Body(Kind kind, Object content) {
  enum Kind {
    NONE,
    TEXT,
    BYTES,
    MAP,
    STREAM,
    OBJECT
  }

  private static final String AWKWARD_TEXT = "péars 梨 🍐 \0 <a> &amp; ]]> \r\n\t";
  private static final List<Object> VALUES =
      Arrays.asList(
          true, Byte.MIN_VALUE, Short.MIN_VALUE, '梨', Integer.MAX_VALUE, Long.MIN_VALUE, 0.1f, -0.0, Double.NaN,
          "", AWKWARD_TEXT, "long ".repeat(2000), randomBytes(40), null);

  /** Each kind of body, empty and with the values that are easiest to damage. */
  static final List<Body> SAMPLES =
      List.of(
          new Body(Kind.NONE, null),
          new Body(Kind.TEXT, null),
          new Body(Kind.TEXT, ""),
          new Body(Kind.TEXT, AWKWARD_TEXT),
          new Body(Kind.TEXT, AWKWARD_TEXT.repeat(5000)),
          new Body(Kind.BYTES, randomBytes(0)),
          new Body(Kind.BYTES, ByteBuffer.wrap(new byte[] {'t', 'e', 'x', 't'})),
          new Body(Kind.BYTES, randomBytes(200_000)),
          new Body(Kind.MAP, Map.of()),
          new Body(Kind.MAP, named(VALUES)),
          new Body(Kind.STREAM, List.of()),
          new Body(Kind.STREAM, VALUES),
          new Body(Kind.OBJECT, null),
          new Body(Kind.OBJECT, AWKWARD_TEXT));

  private static ByteBuffer randomBytes(int length) {
    byte[] bytes = new byte[length];
    new Random(1).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }

  private static Map<String, Object> named(List<Object> values) {
    Map<String, Object> map = new HashMap<>();
    values.forEach(value -> map.put("clé " + map.size(), value));
    return map;
  }

  Message toMessage(Session session) throws JMSException {
    return switch (kind) {
      case NONE -> session.createMessage();
      case TEXT -> session.createTextMessage((String) content);
      case OBJECT -> session.createObjectMessage((Serializable) content);
      case BYTES -> {
        BytesMessage message = session.createBytesMessage();
        message.writeBytes((byte[]) unwrap(content));
        yield message;
      }
      case MAP -> {
        MapMessage message = session.createMapMessage();
        for (Map.Entry<?, ?> entry : ((Map<?, ?>) content).entrySet()) {
          message.setObject((String) entry.getKey(), unwrap(entry.getValue()));
        }
        yield message;
      }
      case STREAM -> {
        StreamMessage message = session.createStreamMessage();
        for (Object value : (List<?>) content) {
          message.writeObject(unwrap(value));
        }
        yield message;
      }
    };
  }

  static Body of(Message message) throws JMSException {
    if (message instanceof TextMessage text) {
      return new Body(Kind.TEXT, text.getText());
    } else if (message instanceof ObjectMessage object) {
      return new Body(Kind.OBJECT, object.getObject());
    } else if (message instanceof BytesMessage bytes) {
      byte[] content = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(content);
      return new Body(Kind.BYTES, wrap(content));
    } else if (message instanceof MapMessage map) {
      return new Body(Kind.MAP, entries(map));
    } else if (message instanceof StreamMessage stream) {
      return new Body(Kind.STREAM, values(stream));
    }
    return new Body(Kind.NONE, null);
  }

  private static Map<Object, Object> entries(MapMessage message) throws JMSException {
    Map<Object, Object> entries = new HashMap<>();
    for (Object name : Collections.list((Enumeration<?>) message.getMapNames())) {
      entries.put(name, wrap(message.getObject((String) name)));
    }
    return entries;
  }

  private static List<Object> values(StreamMessage message) throws JMSException {
    List<Object> values = new ArrayList<>();
    try {
      while (true) {
        values.add(wrap(message.readObject()));
      }
    } catch (MessageEOFException end) {
      return values;
    }
  }

  private static Object wrap(Object value) {
    return value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value;
  }

  private static Object unwrap(Object value) {
    return value instanceof ByteBuffer bytes ? bytes.array() : value;
  }

  @Override
  public String toString() {
    return "%s %.300s".formatted(kind, content);
  }
}
