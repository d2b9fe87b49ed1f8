import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.jms.BytesMessage;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.ObjectMessage;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import javax.jms.Topic;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerFactory;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.region.policy.PolicyEntry;
import org.apache.activemq.broker.region.policy.PolicyMap;
import org.apache.activemq.broker.region.policy.VMPendingQueueMessageStoragePolicy;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.MessageId;
import org.apache.activemq.command.ProducerId;
import org.apache.activemq.command.ProducerInfo;
import org.apache.activemq.command.SessionId;
import org.apache.activemq.security.AuthenticationUser;
import org.apache.activemq.security.SimpleAuthenticationPlugin;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;
import org.fusesource.hawtbuf.UTF8Buffer;

/**
 * An ActiveMQ broker that listens for STOMP and for OpenWire on the addresses in its arguments, and ActiveMQ's JMS client.
 * It answers each line of its input with a line that starts with "=":
 *
 * <pre>
 * send DESTINATION KIND...   sends a message of each kind; a kind that has no case below is a text with that body
 * copy ID QUEUE KIND         sends a message under an id that others may have, as a composite does with its copies
 * browse QUEUE               lists the kind and the redelivery count of each message
 * describe QUEUE             lists all that a program can see of each message, with tabs between the messages
 * drain DESTINATION          consumes the messages that are there, and lists their kinds; a topic is read by a durable subscription
 * refuse                     makes a full queue refuse a message from now on, where it would block the producer
 * connect [URL]              connects the client to another broker, or to the first one again
 * start DIRECTORY            starts a second broker, which has conf/activemq.xml and data there
 * stop                       stops the second broker
 * </pre>
 */
public final class ActiveMQPeer {
  private static final String OWN_BROKER = "vm://localhost?create=false";

  private final BrokerService broker;
  private BrokerService second;
  private ActiveMQConnection connection;
  private Session session;

  private ActiveMQPeer(BrokerService broker) {
    this.broker = broker;
  }

  public static void main(String[] args) throws Exception {
    ActiveMQPeer peer = new ActiveMQPeer(startBroker(args[0], args[1]));
    peer.connect(OWN_BROKER);
    System.out.println("=ready");
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    try {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        List<String> words = List.of(line.split(" "));
        System.out.println("=" + peer.run(words.get(0), words.subList(1, words.size())));
      }
    } catch (Exception e) {
      e.printStackTrace();
    }
    System.exit(0);
  }

  private String run(String command, List<String> words) throws Exception {
    switch (command) {
      case "browse":
        return browse(words.get(0), " ", m -> m.getStringProperty("kind") + ":" + (m.getIntProperty("JMSXDeliveryCount") - 1));
      case "describe":
        return browse(words.get(0), "\t", ActiveMQPeer::describe);
      case "drain":
        return drain(destination(words.get(0)));
      case "send":
        send(destination(words.get(0)), words.subList(1, words.size()));
        break;
      case "copy":
        sendCopy(words.get(0), words.get(1), words.get(2));
        break;
      case "refuse":
        broker.getProducerSystemUsage().setSendFailIfNoSpace(true);
        break;
      case "connect":
        connection.close();
        connect(words.isEmpty() ? OWN_BROKER : words.get(0));
        break;
      case "start":
        String directory = String.join(" ", words);
        System.setProperty("activemq.data", directory + "/data");
        second = BrokerFactory.createBroker("xbean:" + Path.of(directory, "conf", "activemq.xml").toUri(), true);
        break;
      case "stop":
        second.stop();
        break;
      default:
        throw new IllegalArgumentException(command);
    }
    return "done";
  }

  private void connect(String url) throws JMSException {
    connection = (ActiveMQConnection) new ActiveMQConnectionFactory(url).createConnection();
    connection.setClientID("peer");
    connection.start();
    session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  private static Destination destination(String name) {
    return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
  }

  private static BrokerService startBroker(String stompAddress, String openWireAddress) throws Exception {
    // ActiveMQ may serve a new wildcard subscriber only when it next looks for expired messages, by default after 30 s.
    PolicyEntry usual = new PolicyEntry();
    usual.setExpireMessagesPeriod(500);
    PolicyMap policies = new PolicyMap();
    policies.setDefaultEntry(usual);
    for (String name : List.of("blocking", "refusing", "openwire.blocking", "openwire.refusing")) {
      policies.put(new ActiveMQQueue(name), smallQueue());
    }
    KahaDBPersistenceAdapter store = new KahaDBPersistenceAdapter();
    store.setJournalDiskSyncStrategy("never");
    store.setJournalMaxFileLength(4 << 20);
    SimpleAuthenticationPlugin logins = new SimpleAuthenticationPlugin(List.of(new AuthenticationUser("link", "pears & \u00e4pples", "users")));
    logins.setAnonymousAccessAllowed(true);

    BrokerService broker = new BrokerService();
    broker.setUseJmx(false);
    broker.setPlugins(new BrokerPlugin[] {logins});
    broker.setDestinationPolicy(policies);
    broker.setPersistenceAdapter(store);
    broker.addConnector("stomp://" + stompAddress);
    broker.addConnector("tcp://" + openWireAddress + "?wireFormat.maxFrameSize=1000000");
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

  private void send(Destination destination, List<String> kinds) throws JMSException {
    MessageProducer producer = session.createProducer(destination);
    for (String kind : kinds) {
      connection.setUseCompression(kind.startsWith("compressed-"));
      Message message = create(kind.replace("compressed-", ""));
      message.setStringProperty("kind", kind);
      int mode = kind.contains("transient") ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT;
      boolean hasHeaders = kind.equals("headers");
      producer.send(message, mode, hasHeaders ? 7 : Message.DEFAULT_PRIORITY, hasHeaders ? 3_600_000 : 0);
    }
    producer.close();
  }

  private void sendCopy(String id, String queue, String kind) throws JMSException {
    ProducerId producer = new ProducerId(new SessionId(connection.getConnectionInfo().getConnectionId(), -1), 1);
    connection.syncSendPacket(new ProducerInfo(producer));
    ActiveMQMessage message = (ActiveMQMessage) create(kind);
    message.setStringProperty("kind", kind);
    message.setMessageId(new MessageId("ID:" + id + ":1:1:1"));
    message.setProducerId(producer);
    message.setDestination(new ActiveMQQueue(queue));
    message.setPersistent(true);
    message.setJMSPriority(Message.DEFAULT_PRIORITY);
    connection.syncSendPacket(message);
  }

  private Message create(String kind) throws JMSException {
    switch (kind) {
      case "map":
        MapMessage map = session.createMapMessage();
        map.setString("item", "pears");
        map.setInt("crates", 2);
        map.setBytes("seal", new byte[] {0, -1});
        map.setObject("sizes", List.of('s', 1.5f));
        return map;
      case "stream":
        StreamMessage stream = session.createStreamMessage();
        stream.writeString("pears");
        stream.writeShort((short) 2);
        return stream;
      case "object":
        return session.createObjectMessage("pears");
      case "bytes":
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(new byte[] {0, -1, 'a'});
        return bytes;
      case "headers":
        return withHeaders(session.createTextMessage("pears"));
      case "null-text":
        return session.createTextMessage();
      case "large":
        return session.createTextMessage("x".repeat(600_000));
      case "half-pair-in-type":
        Message odd = session.createTextMessage("pears");
        odd.setJMSType("\ud83c");
        return odd;
      case "temporary-reply-to":
        Message request = session.createTextMessage("pears?");
        request.setJMSReplyTo(session.createTemporaryQueue());
        return request;
      case "scheduled":
        Message scheduled = session.createTextMessage(kind);
        scheduled.setLongProperty("AMQ_SCHEDULED_DELAY", 3_600_000);
        return scheduled;
      case "repeating":
        Message repeating = session.createTextMessage(kind);
        repeating.setLongProperty("AMQ_SCHEDULED_PERIOD", 10);
        repeating.setIntProperty("AMQ_SCHEDULED_REPEAT", 2);
        return repeating;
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

  private Message withHeaders(Message message) throws JMSException {
    message.setJMSType("order");
    message.setJMSCorrelationID("c:1");
    message.setJMSReplyTo(session.createTopic("answers"));
    message.setStringProperty("JMSXGroupID", "g");
    message.setIntProperty("JMSXGroupSeq", 3);
    for (Object value : List.of(true, (byte) -1, (short) 2, 3, 4L, 0.5f, 1e-9, "007")) {
      message.setObjectProperty("a" + value.getClass().getSimpleName(), value);
    }
    return message;
  }

  private interface Description {
    String of(Message message) throws JMSException;
  }

  private String browse(String queue, String separator, Description description) throws JMSException {
    List<String> found = new ArrayList<>();
    QueueBrowser browser = session.createBrowser(session.createQueue(queue));
    for (Enumeration<?> messages = browser.getEnumeration(); messages.hasMoreElements();) {
      found.add(description.of((Message) messages.nextElement()));
    }
    browser.close();
    return String.join(separator, found);
  }

  private String drain(Destination destination) throws JMSException {
    String pulled = "?consumer.prefetchSize=0"; // so that the broker is asked whether it has another message
    MessageConsumer consumer = destination instanceof Topic topic
        ? session.createDurableSubscriber(session.createTopic(topic.getTopicName() + pulled), topic.getTopicName())
        : session.createConsumer(session.createQueue(((Queue) destination).getQueueName() + pulled));
    List<String> kinds = new ArrayList<>();
    for (Message m = consumer.receiveNoWait(); m != null; m = consumer.receiveNoWait()) {
      kinds.add(m.getStringProperty("kind"));
    }
    consumer.close();
    return String.join(" ", kinds);
  }

  private static String describe(Message m) throws JMSException {
    Map<String, Object> properties = new TreeMap<>();
    for (Enumeration<?> names = m.getPropertyNames(); names.hasMoreElements();) {
      String name = (String) names.nextElement();
      properties.put(name, m.getObjectProperty(name));
    }
    properties.remove("womp-via");
    return String.format("%s %s id=%s sent=%d expires=%d mode=%d priority=%d type=%s correlation=%s reply=%s group=%s/%d %s",
        m.getClass().getSimpleName(), show(body(m)), m.getJMSMessageID(), m.getJMSTimestamp(), m.getJMSExpiration(), m.getJMSDeliveryMode(),
        m.getJMSPriority(), m.getJMSType(), m.getJMSCorrelationID(), m.getJMSReplyTo(), m.getStringProperty("JMSXGroupID"),
        m.getIntProperty("JMSXGroupSeq"), show(properties));
  }

  private static Object body(Message message) throws JMSException {
    if (message instanceof TextMessage text) {
      return text.getText();
    } else if (message instanceof ObjectMessage object) {
      return object.getObject();
    } else if (message instanceof BytesMessage bytes) {
      byte[] all = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(all);
      return all;
    } else if (message instanceof MapMessage map) {
      Map<String, Object> entries = new TreeMap<>();
      for (Enumeration<?> names = map.getMapNames(); names.hasMoreElements();) {
        String name = (String) names.nextElement();
        entries.put(name, map.getObject(name));
      }
      return entries;
    } else if (message instanceof StreamMessage stream) {
      return List.of(stream.readObject(), stream.readObject());
    }
    return null;
  }

  /** Writes a value and its type in ASCII. */
  private static String show(Object value) {
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream().map(entry -> entry.getKey() + "=" + show(entry.getValue())).toList().toString();
    } else if (value instanceof List<?> list) {
      return list.stream().map(ActiveMQPeer::show).toList().toString();
    } else if (value instanceof byte[] bytes) {
      return "bytes:" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof String || value instanceof UTF8Buffer) {
      return "String:" + URLEncoder.encode(value.toString(), StandardCharsets.UTF_8);
    }
    return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
  }
}
