package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQMessage;
import org.junit.Test;

/** A message arrives as it was sent. */
public class MessageTest extends Fixture {
  /** The client trusts no class in an ObjectMessage unless it is told to. */
  private static final String TRUST = "jms.trustAllPackages=true";

  private static final Map<String, Object> PROPERTIES =
      Map.of(
          "aBoolean", true, "aByte", (byte) -7, "aShort", (short) 300, "anInt", 7, "aLong", 1L << 40,
          "aFloat", 0.1f, "aDouble", 1e-300, "aString", "péars <&> 梨", "digits", "7", "empty", "");

  @Test
  public void everyBodyArrivesInEveryVersionCompressedOrNot() throws Exception {
    for (int version = 10; version <= 12; version++) {
      for (boolean compressed : List.of(false, true)) {
        ActiveMQConnection connection =
            connect(TRUST, "wireFormat.version=" + version, "jms.useCompression=" + compressed);
        assertEquals(version, connection.getProtocolVersion());
        sendSamples(session(connection));
        assertReceivesSamples(session(connection));
        connection.close();
      }
    }
  }

  @Test
  public void everyBodyOutlivesACrashAndCrossesVersions() throws Exception {
    OpenWireBroker broker = closedLater(new OpenWireBroker(""));
    sendSamples(session(connectTo(broker.url() + "?wireFormat.version=10&jms.useCompression=true")));
    broker.crash();
    assertReceivesSamples(session(connectTo(broker.url() + "?" + TRUST)));
  }

  private void sendSamples(Session session) throws JMSException {
    MessageProducer producer = session.createProducer(queue);
    for (Body body : Body.SAMPLES) {
      Message message = body.toMessage(session);
      for (Map.Entry<String, Object> property : PROPERTIES.entrySet()) {
        message.setObjectProperty(property.getKey(), property.getValue());
      }
      producer.send(message);
    }
  }

  private void assertReceivesSamples(Session session) throws Exception {
    MessageConsumer consumer = session.createConsumer(queue);
    for (Body body : Body.SAMPLES) {
      Message message = receive(consumer);
      assertEquals(body, Body.of(message));
      Map<String, Object> properties = new HashMap<>();
      for (String name : ((ActiveMQMessage) message).getProperties().keySet()) {
        properties.put(name, message.getObjectProperty(name));
      }
      properties.keySet().removeIf(name -> name.startsWith("JMS_")); // JMS leaves these names to the provider.
      assertEquals(PROPERTIES, properties);
    }
  }

  @Test
  public void theHeadersAreTheSenders() throws Exception {
    Session session = session(connect());
    MessageConsumer consumer = session.createConsumer(queue);
    for (int mode : List.of(DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT)) {
      Message sent = session.createMessage();
      sent.setJMSCorrelationID("order 7");
      sent.setJMSType("invoice");
      sent.setJMSReplyTo(topic);
      sent.setStringProperty("JMSXGroupID", "customer 3");
      sent.setIntProperty("JMSXGroupSeq", 2);
      session.createProducer(queue).send(sent, mode, 7, 3_600_000);
      Message received = receive(consumer);
      assertEquals(headers(sent), headers(received));
      assertFalse(received.getJMSRedelivered());
    }
  }

  private static List<Object> headers(Message message) throws JMSException {
    return List.of(
        message.getJMSMessageID(), message.getJMSTimestamp(), message.getJMSExpiration(), message.getJMSPriority(),
        message.getJMSDeliveryMode(), message.getJMSDestination(), message.getJMSReplyTo(), message.getJMSType(),
        message.getJMSCorrelationID(), message.getStringProperty("JMSXGroupID"),
        message.getIntProperty("JMSXGroupSeq"));
  }

  @Test
  public void aSelectorSeesTheTypeOfAPropertyAndTheSendersId() throws Exception {
    Session session = session(connect());
    Message text = session.createTextMessage("text");
    text.setStringProperty("size", "7");
    Message number = session.createTextMessage("number");
    number.setShortProperty("size", (short) 7);
    session.createProducer(queue).send(text);
    session.createProducer(queue).send(number);

    assertEquals(List.of("text"), browse(session, queue, "size = '7'"));
    assertEquals(List.of("number"), browse(session, queue, "size BETWEEN 6 AND 8"));
    assertReceives(session.createConsumer(queue, "JMSMessageID = '" + number.getJMSMessageID() + "'"), "number");
  }

  @Test
  public void anAsynchronousProducerSendsManyTimesItsWindow() throws Exception {
    Session session = session(connect("jms.useAsyncSend=true", "jms.producerWindowSize=4096"));
    send(session, queue, numbers(0, 100));
    assertReceives(session.createConsumer(queue), numbers(0, 100));
  }
}
