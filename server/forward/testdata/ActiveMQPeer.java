import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.List;
import javax.jms.Connection;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import javax.jms.StreamMessage;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.broker.region.policy.VMPendingQueueMessageStoragePolicy;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;

/**
 * An ActiveMQ broker that listens for STOMP on the address in its argument, and a JMS client of that broker.
 * It answers each line of its input with a line that starts with "=":
 *
 * <pre>
 * send DESTINATION KIND...   sends a message of each kind; a kind that has no case below is a text with that body
 * browse QUEUE               lists the kind and the redelivery count of each message
 * refuse                     makes a full queue refuse a message from now on, where it would block the producer
 * </pre>
 */
public final class ActiveMQPeer {
  public static void main(String[] args) throws Exception {
    BrokerService broker = startBroker(args[0]);
    Connection connection = new ActiveMQConnectionFactory("vm://localhost?create=false").createConnection();
    connection.start();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    System.out.println("=ready");
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      List<String> words = List.of(line.split(" "));
      if (words.get(0).equals("send")) {
        send(session, ActiveMQDestination.createDestination(words.get(1), ActiveMQDestination.QUEUE_TYPE), words.subList(2, words.size()));
        System.out.println("=sent");
      } else if (words.get(0).equals("refuse")) {
        broker.getProducerSystemUsage().setSendFailIfNoSpace(true);
        System.out.println("=refusing");
      } else {
        System.out.println("=" + browse(session, words.get(1)));
      }
    }
    System.exit(0);
  }

  private static BrokerService startBroker(String address) throws Exception {
    // ActiveMQ may serve a new wildcard subscriber only when it next looks for expired messages, by default after 30 s.
    PolicyEntry usual = new PolicyEntry();
    usual.setExpireMessagesPeriod(500);
    PolicyMap policies = new PolicyMap();
    policies.setDefaultEntry(usual);
    policies.put(new ActiveMQQueue("blocking"), smallQueue());
    policies.put(new ActiveMQQueue("refusing"), smallQueue());
    KahaDBPersistenceAdapter store = new KahaDBPersistenceAdapter();
    store.setJournalDiskSyncStrategy("never");
    store.setJournalMaxFileLength(4 << 20);

    BrokerService broker = new BrokerService();
    broker.setUseJmx(false);
    broker.setAdvisorySupport(false);
    broker.setDestinationPolicy(policies);
    broker.setPersistenceAdapter(store);
    broker.addConnector("stomp://" + address);
    broker.start();
    return broker;
  }

  /** Returns the policy of a queue that is full with some tens of messages. */
  private static PolicyEntry smallQueue() {
    PolicyEntry policy = new PolicyEntry();
    policy.setMemoryLimit(50 << 10);
    policy.setPendingQueuePolicy(new VMPendingQueueMessageStoragePolicy());
    return policy;
  }

  private static void send(Session session, Destination destination, List<String> kinds) throws JMSException {
    MessageProducer producer = session.createProducer(destination);
    for (String kind : kinds) {
      Message message = create(session, kind);
      message.setStringProperty("kind", kind);
      producer.setDeliveryMode(kind.contains("transient") ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT);
      producer.send(message);
    }
    producer.close();
  }

  private static Message create(Session session, String kind) throws JMSException {
    switch (kind) {
      case "map":
        MapMessage map = session.createMapMessage();
        map.setString("item", "pears");
        return map;
      case "stream":
        StreamMessage stream = session.createStreamMessage();
        stream.writeString("pears");
        return stream;
      case "object":
        return session.createObjectMessage("pears");
      case "no-body":
        return session.createMessage();
      case "empty-text":
        return session.createTextMessage("");
      case "empty-bytes":
        return session.createBytesMessage();
      case "nul-in-text":
      case "nul-in-transient-text":
        return session.createTextMessage("pears\0plums");
      case "nul-and-newline-in-transient-text":
        return session.createTextMessage("pears\0\nplums");
      case "emoji":
        return session.createTextMessage("p\u00e9ars \ud83c\udf50");
      case "nul-in-header":
        Message message = session.createTextMessage("pears");
        message.setStringProperty("note", "pears\0plums");
        return message;
      default:
        return session.createTextMessage(kind);
    }
  }

  private static String browse(Session session, String queue) throws JMSException {
    List<String> found = new ArrayList<>();
    QueueBrowser browser = session.createBrowser(session.createQueue(queue));
    for (Enumeration<?> messages = browser.getEnumeration(); messages.hasMoreElements();) {
      Message message = (Message) messages.nextElement();
      found.add(message.getStringProperty("kind") + ":" + (message.getIntProperty("JMSXDeliveryCount") - 1));
    }
    browser.close();
    return String.join(" ", found);
  }
}
