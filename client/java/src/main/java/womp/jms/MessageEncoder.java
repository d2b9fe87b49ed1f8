package womp.jms;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageEOFException;
import javax.jms.MessageFormatException;
import javax.jms.ObjectMessage;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import womp.internal.HeaderTypes;
import womp.internal.Request;

/** Writes a message into a PUT. The message may come from this JMS provider or from another. */
final class MessageEncoder {
  private MessageEncoder() {}

  static void encode(Message message, Request put) throws JMSException {
    try {
      headers(message, put);
      Map<String, Object> properties = propertiesOf(message);
      for (Map.Entry<String, Object> property : properties.entrySet()) {
        if (property.getValue() != null) {
          property(property.getKey(), property.getValue(), put);
        }
      }
      body(message, Values.toText(properties.get(Mapping.CONTENT_TYPE)), put);
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new MessageFormatException(e.getMessage()), e);
    }
  }

  private static void headers(Message message, Request put) throws JMSException {
    String correlationId = message.getJMSCorrelationID();
    put.header("correlation-id", correlationId);
    if (correlationId != null && (correlationId.isEmpty() || !correlationId.equals(correlationId.strip()))) {
      put.xHeader(Mapping.CORRELATION_ID, correlationId); // the server trims its own header
    }
    if (message.getJMSReplyTo() != null) {
      put.header("reply-to", NamedDestination.of(message.getJMSReplyTo()).wireName());
    }
    if (message.getJMSType() != null) {
      put.xHeader(Mapping.TYPE, message.getJMSType());
    }
  }

  private static Map<String, Object> propertiesOf(Message message) throws JMSException {
    if (message instanceof JmsMessage own) {
      return own.properties;
    }
    Map<String, Object> properties = new LinkedHashMap<>();
    for (Enumeration<?> names = message.getPropertyNames(); names.hasMoreElements(); ) {
      String name = (String) names.nextElement();
      properties.put(name, message.getObjectProperty(name));
    }
    return properties;
  }

  private static void property(String name, Object value, Request put) throws JMSException {
    switch (name) {
      case Mapping.GROUP -> put.header("group", value.toString());
      case Mapping.KEY -> put.header("key", value.toString());
      case Mapping.DELAY -> put.header("delay", value.toString());
      case Mapping.DUPLICATE_ID -> put.header("duplicate-id", value.toString());
      case Mapping.CONTENT_TYPE, Mapping.TYPE, Mapping.CORRELATION_ID -> { } // written elsewhere
      case Mapping.DELIVERY_COUNT,
          Mapping.ORIGINAL_DESTINATION,
          Mapping.DEAD_REASON,
          Mapping.ORIGINAL_TIME_TO_LIVE -> { } // set by the server
      default -> {
        if (HeaderTypes.of(value) == null) {
          throw new MessageFormatException(
              "the property " + name + " is a " + value.getClass().getName() + ", which JMS forbids");
        }
        put.xHeader(name, value);
      }
    }
  }

  private static void body(Message message, String contentType, Request put) throws JMSException {
    if (message instanceof TextMessage text) {
      String content = text.getText();
      put.text(content == null ? "" : content, content == null ? Mapping.NULL_TEXT : contentType);
    } else if (message instanceof BytesMessage bytes) {
      put.bytes(contentOf(bytes), contentType);
    } else if (message instanceof MapMessage map) {
      put.xml(TypedXml.writeMap(entriesOf(map)), Mapping.MAP);
    } else if (message instanceof StreamMessage stream) {
      put.xml(TypedXml.writeStream(valuesOf(stream)), Mapping.STREAM);
    } else if (message instanceof JmsObjectMessage own) {
      put.bytes(own.serialized, Mapping.OBJECT);
    } else if (message instanceof ObjectMessage object) {
      put.bytes(Serialization.write(object.getObject()), Mapping.OBJECT);
    } else {
      put.text("", Mapping.NO_BODY);
    }
  }

  private static byte[] contentOf(BytesMessage message) throws JMSException {
    if (message instanceof JmsBytesMessage own) {
      return own.content();
    }
    message.reset();
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    byte[] buffer = new byte[8192];
    for (int count = message.readBytes(buffer); count > 0; count = message.readBytes(buffer)) {
      content.write(buffer, 0, count);
    }
    message.reset();
    return content.toByteArray();
  }

  private static Map<String, Object> entriesOf(MapMessage message) throws JMSException {
    Map<String, Object> entries = new LinkedHashMap<>();
    for (Enumeration<?> names = message.getMapNames(); names.hasMoreElements(); ) {
      String name = (String) names.nextElement();
      entries.put(name, Values.forBody(message.getObject(name)));
    }
    return entries;
  }

  private static List<Object> valuesOf(StreamMessage message) throws JMSException {
    if (message instanceof JmsStreamMessage own) {
      return own.values;
    }
    message.reset();
    List<Object> values = new ArrayList<>();
    try {
      while (true) {
        values.add(Values.forBody(message.readObject()));
      }
    } catch (MessageEOFException end) {
      message.reset();
      return values;
    }
  }
}
