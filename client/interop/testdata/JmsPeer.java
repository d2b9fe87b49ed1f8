import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.jms.BytesMessage;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.ObjectMessage;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import womp.jms.WompConnectionFactory;

/** The JMS driver's end of the matrix. Given a URL as its argument, it uses ActiveMQ's client instead. */
final class JmsPeer extends Peer {
  private final Session session;
  private final Session transacted;
  private final MessageProducer producer;

  private JmsPeer(Connection connection) throws JMSException {
    session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    transacted = connection.createSession(true, Session.SESSION_TRANSACTED);
    producer = session.createProducer(null);
    connection.start();
  }

  public static void main(String[] arguments) throws Exception {
    Connection connection = factory(arguments).createConnection();
    try {
      new JmsPeer(connection).runCommands();
    } finally {
      connection.close();
    }
  }

  private static ConnectionFactory factory(String[] arguments) throws ReflectiveOperationException {
    if (arguments.length == 0) {
      return new WompConnectionFactory(SERVER);
    }
    Class<?> activeMq = Class.forName("org.apache.activemq.ActiveMQConnectionFactory");
    return (ConnectionFactory) activeMq.getConstructor(String.class).newInstance(arguments[0]);
  }

  /** Returns a map, a stream or an object that holds the text, or else a text. */
  private Message create(String kind, String text) throws JMSException {
    switch (kind) {
      case "map":
        MapMessage map = session.createMapMessage();
        map.setString("item", text);
        map.setShort("crates", (short) 2);
        return map;
      case "stream":
        StreamMessage stream = session.createStreamMessage();
        stream.writeString(text);
        stream.writeShort((short) 2);
        return stream;
      case "object":
        return session.createObjectMessage(text);
      default:
        return session.createTextMessage(text);
    }
  }

  private Message take(Destination from) throws JMSException {
    MessageConsumer consumer = session.createConsumer(from);
    Message message = consumer.receive(WAIT_MILLIS);
    consumer.close();
    return message;
  }

  @Override
  void send(String queue, String kind, byte[] body, Map<String, Object> headers) throws JMSException {
    Message message = kind.equals("bytes") ? session.createBytesMessage() : create(kind, new String(body, UTF_8));
    if (message instanceof BytesMessage bytes) {
      bytes.writeBytes(body);
    }
    for (Map.Entry<String, Object> header : headers.entrySet()) {
      message.setObjectProperty(header.getKey(), header.getValue());
    }
    producer.send(session.createQueue(queue), message);
  }

  @Override
  String receive(String queue) throws JMSException {
    Message message = take(session.createQueue(queue));
    Map<String, Object> headers = new LinkedHashMap<>();
    for (Enumeration<?> names = message.getPropertyNames(); names.hasMoreElements(); ) {
      String name = (String) names.nextElement();
      if (!name.startsWith("JMS")) {
        headers.put(name, message.getObjectProperty(name));
      }
    }
    if (message instanceof BytesMessage bytes) {
      byte[] body = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(body);
      return describe("bytes", body, headers);
    } else if (message instanceof MapMessage map && map.getObject("crates").equals((short) 2)) {
      return describe("map", map.getString("item").getBytes(UTF_8), headers);
    } else if (message instanceof StreamMessage stream) {
      String text = stream.readString();
      return describe(stream.readObject().equals((short) 2) ? "stream" : "another stream", text.getBytes(UTF_8), headers);
    } else if (message instanceof ObjectMessage object) {
      return describe("object", object.getObject().toString().getBytes(UTF_8), headers);
    }
    return describe("text", ((TextMessage) message).getText().getBytes(UTF_8), headers);
  }

  @Override
  String request(String queue, String question) throws JMSException {
    Message request = session.createTextMessage(question);
    request.setJMSReplyTo(session.createTemporaryQueue());
    producer.send(session.createQueue(queue), request);
    return ((TextMessage) take(request.getJMSReplyTo())).getText();
  }

  @Override
  void respond(String queue) throws JMSException {
    TextMessage request = (TextMessage) take(session.createQueue(queue));
    Message answer = session.createTextMessage("re: " + request.getText());
    answer.setJMSCorrelationID(Objects.requireNonNullElse(request.getJMSCorrelationID(), request.getJMSMessageID()));
    producer.send(request.getJMSReplyTo(), answer);
  }

  @Override
  void produce(String queue, List<String> numbers) throws JMSException {
    for (String number : numbers) {
      producer.send(session.createQueue(queue), session.createTextMessage(number));
    }
  }

  @Override
  void move(String from, String to) throws JMSException {
    MessageConsumer consumer = transacted.createConsumer(transacted.createQueue(from));
    MessageProducer forward = transacted.createProducer(transacted.createQueue(to));
    for (int moved = 0; moved < MAX_MOVED; moved++) {
      Message next = consumer.receiveNoWait();
      if (next == null) {
        break;
      }
      forward.send(next);
    }
    consumer.close();
    try {
      transacted.commit();
    } catch (JMSException e) {
      if (!List.of("rolled-back", "in-doubt").contains(e.getErrorCode())) {
        throw e;
      }
    }
  }
}
