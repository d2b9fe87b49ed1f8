package womp.jms;

import static org.junit.Assert.assertNotNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageListener;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TextMessage;
import javax.jms.Topic;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.rules.Timeout;
import womp.testing.Await;
import womp.testing.Broker;

/**
 * A started connection to the shared broker, and a queue and a topic of the test's own. Section
 * numbers in the tests are those of the JMS 1.1 specification.
 */
public abstract class JmsFixture {
  interface Action {
    void run() throws Exception;
  }

  interface Handler {
    void handle(Message message) throws Exception;
  }

  @Rule public final Timeout timeout = Await.rule();

  final Queue queue = new WompQueue(Broker.name("queue"));
  final Topic topic = new WompTopic(Broker.name("topic"));
  WompConnectionFactory factory;
  Connection connection;
  /** A session that acknowledges automatically. */
  Session session;
  /** A producer with no destination of its own. */
  MessageProducer producer;
  private final List<Connection> connections = new CopyOnWriteArrayList<>();

  @Before
  public void connect() throws Exception {
    factory = factoryFor(Broker.shared().address());
    connection = started(factory);
    session = session(Session.AUTO_ACKNOWLEDGE);
    producer = session.createProducer(null);
  }

  @After
  public void disconnect() throws JMSException {
    for (Connection open : connections) {
      open.close();
    }
  }

  static WompConnectionFactory factoryFor(String servers) {
    WompConnectionFactory made = new WompConnectionFactory(servers);
    made.setTimeout(Await.TIMEOUT_MILLIS);
    made.setReconnectTimeout(Await.TIMEOUT_MILLIS);
    return made;
  }

  <T extends Connection> T closedLater(T open) {
    connections.add(open);
    return open;
  }

  Connection started(WompConnectionFactory from) throws JMSException {
    Connection made = closedLater(from.createConnection());
    made.start();
    return made;
  }

  Session session(int mode) throws JMSException {
    return session(connection, mode);
  }

  static Session session(Connection of, int mode) throws JMSException {
    return of.createSession(mode == Session.SESSION_TRANSACTED, mode);
  }

  void send(Destination to, String... texts) throws JMSException {
    for (String text : texts) {
      producer.send(to, session.createTextMessage(text));
    }
  }

  @SuppressWarnings("unchecked")
  <T extends Message> T roundTrip(T message) throws JMSException {
    MessageConsumer consumer = session.createConsumer(queue);
    producer.send(queue, message);
    Message received = next(consumer);
    consumer.close();
    return (T) received;
  }

  static Message next(MessageConsumer consumer) throws JMSException {
    Message message = consumer.receive(Await.TIMEOUT_MILLIS);
    assertNotNull("no message came", message);
    return message;
  }

  /** Returns the message's text, followed by a star if the message is redelivered. */
  static String text(Message message) throws JMSException {
    return ((TextMessage) message).getText() + (message.getJMSRedelivered() ? "*" : "");
  }

  static List<String> drain(MessageConsumer consumer) throws JMSException {
    List<String> texts = new ArrayList<>();
    for (Message next = consumer.receiveNoWait(); next != null; next = consumer.receiveNoWait()) {
      texts.add(text(next));
    }
    return texts;
  }

  List<String> drain(Destination from) throws JMSException {
    MessageConsumer consumer = session.createConsumer(from);
    List<String> texts = drain(consumer);
    consumer.close();
    return texts;
  }

  static List<?> list(Enumeration<?> items) {
    return Collections.list(items);
  }

  static MessageListener listener(Handler handler) {
    return message -> {
      try {
        handler.handle(message);
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    };
  }

  static Callable<Void> task(Action action) {
    return () -> {
      action.run();
      return null;
    };
  }
}
