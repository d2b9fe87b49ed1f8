package womp.jms;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;
import org.junit.Test;
import womp.testing.Await;

/** 3.4, message header fields; 4.6 to 4.8, producers, delivery modes and time to live. */
public class HeadersTest extends JmsFixture {
  private static List<Object> stamps(Message message) throws JMSException {
    return List.of(
        message.getJMSMessageID(),
        message.getJMSTimestamp(),
        message.getJMSExpiration(),
        message.getJMSDeliveryMode(),
        message.getJMSPriority(),
        message.getJMSDestination());
  }

  @Test
  public void sendOverwritesItsHeadersAndTheReceiverSeesTheSame() throws Exception {
    for (int mode : List.of(Session.AUTO_ACKNOWLEDGE, Session.SESSION_TRANSACTED)) {
      for (Destination to : List.of(queue, topic)) {
        for (int delivery : List.of(DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT)) {
          checkStamps(session(mode), to, delivery);
        }
      }
    }
  }

  private void checkStamps(Session sender, Destination to, int delivery) throws Exception {
    MessageConsumer consumer = session.createConsumer(to);
    Message sent = sender.createMessage();
    sent.setJMSMessageID("mine");
    sent.setJMSDestination(new WompQueue("elsewhere"));
    sent.setJMSRedelivered(true);
    long before = System.currentTimeMillis();
    sender.createProducer(to).send(sent, delivery, 7, 3_600_000);
    long stamp = sent.getJMSTimestamp();
    assertTrue(before <= stamp && stamp <= System.currentTimeMillis());
    assertTrue(sent.getJMSMessageID().startsWith("ID:"));
    assertEquals(List.of(stamp + 3_600_000, delivery, 7, to), stamps(sent).subList(2, 6));
    if (sender.getTransacted()) {
      sender.commit();
    }
    Message received = next(consumer);
    assertEquals(stamps(sent), stamps(received));
    assertFalse(received.getJMSRedelivered());
    consumer.close();
  }

  @Test
  public void theDefaultsArePersistentPriorityFourAndNoExpiry() throws Exception {
    Message message = session.createMessage();
    Message received = roundTrip(message);
    assertEquals(List.of(0L, DeliveryMode.PERSISTENT, 4), stamps(received).subList(2, 5));
    assertNull(received.getJMSCorrelationID());
    assertNull(received.getJMSReplyTo());
    assertNull(received.getJMSType());
    assertNotEquals(received.getJMSMessageID(), roundTrip(message).getJMSMessageID());
  }

  @Test
  public void aProducersSettingsApplyAndBadOnesAreRefused() throws Exception {
    producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
    producer.setPriority(0);
    producer.setTimeToLive(Long.MAX_VALUE);
    assertThrows(JMSException.class, () -> producer.setDeliveryMode(3));
    assertThrows(JMSException.class, () -> producer.setPriority(10));
    assertThrows(JMSException.class, () -> producer.setTimeToLive(-1));
    Message received = roundTrip(session.createMessage());
    assertEquals(List.of(DeliveryMode.NON_PERSISTENT, 0), stamps(received).subList(3, 5));
    assertTrue(received.getJMSExpiration() > received.getJMSTimestamp());
  }

  @Test
  public void aProducerHasADestinationOrItsSendsDo() throws Exception {
    MessageProducer identified = session.createProducer(queue);
    Message message = session.createMessage();
    assertEquals(queue, identified.getDestination());
    assertNull(producer.getDestination());
    assertThrows(UnsupportedOperationException.class, () -> identified.send(queue, message));
    assertThrows(UnsupportedOperationException.class, () -> producer.send(message));
  }

  @Test
  public void correlationIdsAndTypesSurviveExactly() throws Exception {
    Message message = session.createMessage();
    for (String value : List.of("ID:abc", "", " padded\t", "梨 <&>")) {
      message.setJMSCorrelationID(value);
      message.setJMSType(value);
      Message received = roundTrip(message);
      assertEquals(value, received.getJMSCorrelationID());
      assertEquals(value, received.getJMSType());
      assertEquals(List.of("JMSXDeliveryCount"), list(received.getPropertyNames()));
    }
    message.setJMSCorrelationIDAsBytes(new byte[] {0, -1, 32});
    assertArrayEquals(new byte[] {0, -1, 32}, roundTrip(message).getJMSCorrelationIDAsBytes());
  }

  @Test
  public void replyToKeepsItsKind() throws Exception {
    Message message = session.createMessage();
    for (Destination to : List.of(queue, topic, session.createTemporaryQueue(), session.createTemporaryTopic())) {
      message.setJMSReplyTo(to);
      Destination received = roundTrip(message).getJMSReplyTo();
      assertEquals(to, received);
      for (Class<?> kind : List.of(Queue.class, TemporaryQueue.class, TemporaryTopic.class)) {
        assertEquals(kind.isInstance(to), kind.isInstance(received));
      }
    }
  }

  @Test
  public void aHigherPriorityOvertakes() throws Exception {
    for (Destination to : List.of(queue, topic)) {
      MessageConsumer consumer = session.createConsumer(to);
      for (int priority : new int[] {1, 9, 4, 9}) {
        producer.send(to, session.createTextMessage("p" + priority), DeliveryMode.PERSISTENT, priority, 0);
      }
      session.createBrowser(queue); // a round trip, which the deliveries precede
      assertEquals(List.of("p9", "p9", "p4", "p1"), drain(consumer));
    }
  }

  @Test
  public void anExpiredMessageIsNotDeliveredThoughItWasPrefetched() throws Exception {
    for (Destination to : List.of(queue, topic)) {
      MessageConsumer consumer = session.createConsumer(to);
      Message brief = session.createTextMessage("brief");
      producer.send(to, brief, DeliveryMode.PERSISTENT, 4, 50);
      send(to, "lasting");
      Await.until("it has expired", () -> System.currentTimeMillis() > brief.getJMSExpiration() + 100);
      assertEquals(List.of("lasting"), drain(consumer));
    }
  }
}
