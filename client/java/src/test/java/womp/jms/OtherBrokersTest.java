package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.Session;
import org.junit.Test;

/** The properties and destination options that programs write for ActiveMQ and Artemis. */
public class OtherBrokersTest extends JmsFixture {
  private Queue queueWith(String options) throws JMSException {
    return session.createQueue(queue.getQueueName() + "?" + options);
  }

  private void sendWith(String text, String property, Object value) throws JMSException {
    Message message = session.createTextMessage(text);
    message.setObjectProperty(property, value);
    producer.send(queue, message);
  }

  @Test
  public void aScheduledMessageWaits() throws Exception {
    sendWith("later", "AMQ_SCHEDULED_DELAY", 600_000L);
    sendWith("later", "_AMQ_SCHED_DELIVERY", System.currentTimeMillis() + 600_000);
    sendWith("soon", "AMQ_SCHEDULED_DELAY", 1);
    MessageConsumer consumer = session.createConsumer(queue);
    Message soon = next(consumer);
    assertEquals("soon", text(soon));
    assertFalse(soon.propertyExists("AMQ_SCHEDULED_DELAY"));
    assertNull(consumer.receiveNoWait());
  }

  @Test
  public void aRepeatedMessageComesThatOftenWithIdsOfItsOwn() throws Exception {
    Message message = session.createTextMessage("tick");
    message.setLongProperty("AMQ_SCHEDULED_PERIOD", 1);
    message.setIntProperty("AMQ_SCHEDULED_REPEAT", 1);
    producer.send(queue, message);
    MessageConsumer consumer = session.createConsumer(queue);
    Message first = next(consumer);
    Message second = next(consumer);
    assertFalse(first.getJMSMessageID().equals(second.getJMSMessageID()));
    assertEquals(message.getJMSMessageID(), "ID:" + second.getStringProperty("scheduledJobId"));
    assertFalse(second.propertyExists("AMQ_SCHEDULED_REPEAT"));
    assertNull(consumer.receiveNoWait());
  }

  @Test
  public void aBadScheduleIsRefusedAndTheNextSendIsNot() throws Exception {
    JMSException refusal = assertThrows(JMSException.class, () -> sendWith("no", "AMQ_SCHEDULED_PERIOD", "often"));
    assertTrue(refusal.getMessage(), refusal.getMessage().contains("AMQ_SCHEDULED_PERIOD"));
    sendWith("once", "_AMQ_DUPL_ID", "A-17");
    sendWith("twice", "_AMQ_DUPL_ID", "A-17");
    assertEquals(List.of("once"), drain(queue));
  }

  @Test
  public void anExclusiveConsumerKeepsItsQueueThroughAStop() throws Exception {
    Queue exclusive = queueWith("consumer.exclusive=true");
    MessageConsumer first = session.createConsumer(exclusive);
    MessageConsumer second = session(started(factory), Session.AUTO_ACKNOWLEDGE).createConsumer(exclusive);
    connection.stop();
    connection.start();
    send(exclusive, "a", "b");
    assertNull(second.receiveNoWait());
    assertEquals("a", text(next(first)));
    first.close();
    assertEquals("b", text(next(second)));
  }

  @Test
  public void prefetchSizeBoundsWhatAConsumerHolds() throws Exception {
    send(queue, "a", "b", "c");
    session.createConsumer(queueWith("consumer.prefetchSize=2"));
    assertEquals(List.of("c"), drain(queue));
  }

  @Test
  public void aListenerWithPrefetchSizeZeroGetsMoreThanOneMessageInATransaction() throws Exception {
    send(queue, "a", "b", "c");
    BlockingQueue<String> heard = new LinkedBlockingQueue<>();
    session(Session.SESSION_TRANSACTED)
        .createConsumer(queueWith("consumer.prefetchSize=0"))
        .setMessageListener(listener(message -> heard.add(text(message))));
    assertEquals("abc", heard.take() + heard.take() + heard.take());
  }

  @Test
  public void aSelectorOptionMayHoldCommas() throws Exception {
    sendWith("a", "colour", "green");
    sendWith("b", "colour", "blue");
    Queue selected = queueWith("consumer.selector=colour IN ('red','blue')");
    assertEquals(1, list(session.createBrowser(selected).getEnumeration()).size());
    assertEquals(List.of("b"), drain(selected));
  }

  @Test
  public void noLocalIsAnOptionOfATopic() throws Exception {
    MessageConsumer subscriber =
        session.createConsumer(session.createTopic(topic.getTopicName() + "?consumer.noLocal=true"));
    send(topic, "own");
    Session other = session(started(factory), Session.AUTO_ACKNOWLEDGE);
    other.createProducer(topic).send(other.createTextMessage("other"));
    assertEquals("other", text(next(subscriber)));
  }

  @Test
  public void aQuestionMarkWithoutOptionsIsPartOfTheName() throws Exception {
    send(queueWith(""), "asked");
    assertEquals(List.of(), drain(queue));
    assertEquals(List.of("asked"), drain(queueWith("")));
  }
}
