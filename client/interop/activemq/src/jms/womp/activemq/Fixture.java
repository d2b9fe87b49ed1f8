package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;

import java.util.ArrayList;
import java.util.Deque;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.IntStream;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.After;
import org.junit.Rule;
import org.junit.rules.Timeout;
import womp.testing.Await;
import womp.testing.Broker;

/** Gives a test a queue and a topic of its own, and closes what the test opened. */
public abstract class Fixture {
  @Rule public final Timeout timeout = Await.rule();

  final ActiveMQQueue queue = new ActiveMQQueue(Broker.name("orders"));
  final ActiveMQQueue deadLetters = new ActiveMQQueue("DLQ." + queue.getPhysicalName());
  final ActiveMQTopic topic = new ActiveMQTopic(Broker.name("prices"));

  private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();

  @After
  public void closeWhatWasOpened() throws Exception {
    for (AutoCloseable resource : opened) {
      try {
        resource.close();
      } catch (JMSException connectionWasLost) {
        // Some tests break their connections, and the brokers must still be stopped.
      }
    }
  }

  <T extends AutoCloseable> T closedLater(T resource) {
    opened.addFirst(resource);
    return resource;
  }

  /** Returns a connection that has not been started. */
  ActiveMQConnection open(ActiveMQConnectionFactory factory) throws JMSException {
    Connection connection = factory.createConnection();
    opened.addFirst(connection::close);
    return (ActiveMQConnection) connection;
  }

  ActiveMQConnection connectTo(String url) throws JMSException {
    ActiveMQConnection connection = open(new ActiveMQConnectionFactory(url));
    connection.start();
    return connection;
  }

  /** Connects to the shared broker, with these options in the URL. */
  ActiveMQConnection connect(String... options) throws Exception {
    return connectTo(OpenWireBroker.shared().url() + (options.length == 0 ? "" : "?" + String.join("&", options)));
  }

  static Session session(Connection connection) throws JMSException {
    return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  static Session transactedSession(Connection connection) throws JMSException {
    return connection.createSession(true, Session.SESSION_TRANSACTED);
  }

  static void send(Session session, Destination destination, String... texts) throws JMSException {
    MessageProducer producer = session.createProducer(destination);
    for (String text : texts) {
      producer.send(session.createTextMessage(text));
    }
    producer.close();
  }

  /** Returns the numbers from first up to end, but not end itself. */
  static String[] numbers(int first, int end) {
    return IntStream.range(first, end).mapToObj(Integer::toString).toArray(String[]::new);
  }

  static Message receive(MessageConsumer consumer) throws JMSException {
    Message message = consumer.receive(Await.TIMEOUT_MILLIS);
    assertNotNull("no message came", message);
    return message;
  }

  static String text(Message message) throws JMSException {
    return ((TextMessage) message).getText();
  }

  /** Asserts that these texts come next, and returns the message that held the last. */
  static Message assertReceives(MessageConsumer consumer, String... texts) throws JMSException {
    Message message = null;
    for (String expected : texts) {
      message = receive(consumer);
      assertEquals(expected, text(message));
    }
    return message;
  }

  static List<String> browse(Session session, Queue browsed, String selector) throws JMSException {
    List<String> texts = new ArrayList<>();
    QueueBrowser browser = session.createBrowser(browsed, selector);
    for (Enumeration<?> messages = browser.getEnumeration(); messages.hasMoreElements(); ) {
      texts.add(text((Message) messages.nextElement()));
    }
    browser.close();
    return texts;
  }

  static void assertHolds(Session session, Queue browsed, String... texts) throws JMSException {
    assertEquals(browsed.toString(), List.of(texts), browse(session, browsed, null));
  }
}
