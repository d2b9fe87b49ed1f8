package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import jakarta.jms.ConnectionFactory;
import jakarta.jms.DeliveryMode;
import jakarta.jms.IllegalStateRuntimeException;
import jakarta.jms.InvalidClientIDRuntimeException;
import jakarta.jms.InvalidDestinationRuntimeException;
import jakarta.jms.InvalidSelectorRuntimeException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSProducer;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.Message;
import jakarta.jms.MessageFormatRuntimeException;
import jakarta.jms.MessageNotWriteableRuntimeException;
import jakarta.jms.Queue;
import jakarta.jms.ResourceAllocationRuntimeException;
import java.util.Hashtable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import javax.naming.Context;
import javax.naming.InitialContext;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;

/** JMSContext and JMSProducer. */
public class ContextTest extends ContextFixture {
  @Test
  public void aProducerGivesEveryMessageItsHeadersAndProperties() throws Exception {
    JMSProducer sender = context.createProducer().setPriority(7).setDeliveryMode(DeliveryMode.NON_PERSISTENT);
    sender.setJMSType("order").setJMSCorrelationID("A-17").setJMSReplyTo(topic).setProperty("crates", 2);
    Message own = context.createTextMessage("pears");
    own.setJMSType("replaced");
    own.setStringProperty("region", "NL");
    sender.send(queue, own);

    Message received = context.createConsumer(queue).receive(Await.TIMEOUT_MILLIS);
    assertEquals(
        List.of(7, DeliveryMode.NON_PERSISTENT, "order", "A-17", topic, 2, "NL"),
        List.of(
            received.getJMSPriority(),
            received.getJMSDeliveryMode(),
            received.getJMSType(),
            received.getJMSCorrelationID(),
            received.getJMSReplyTo(),
            received.getObjectProperty("crates"),
            received.getObjectProperty("region")));
    assertEquals("2", sender.getStringProperty("crates"));
    assertThrows(MessageNotWriteableRuntimeException.class, () -> sender.send(queue, received));
    assertEquals(Message.DEFAULT_PRIORITY, context.createProducer().getPriority());
  }

  @Test
  public void aDeliveryDelayHoldsBackOnlyItsOwnMessage() throws Exception {
    Message tomorrow = context.createTextMessage("tomorrow");
    context.createProducer().setDeliveryDelay(86_400_000).send(queue, tomorrow);
    assertEquals(tomorrow.getJMSTimestamp() + 86_400_000, tomorrow.getJMSDeliveryTime());
    context.createProducer().setDeliveryDelay(20).send(queue, "soon");

    JMSConsumer consumer = context.createConsumer(queue);
    Message soon = consumer.receive(Await.TIMEOUT_MILLIS);
    assertEquals("soon", text(soon));
    assertEquals(soon.getJMSTimestamp() + 20, soon.getJMSDeliveryTime());
    assertNull(consumer.receiveNoWait());
    assertThrows(JMSRuntimeException.class, () -> context.createProducer().setDeliveryDelay(-1));
  }

  @Test
  public void aMessagesOwnDelayReplacesTheProducers() {
    context.createProducer().setDeliveryDelay(86_400_000).setProperty("JMS_WOMP_Delay", 1).send(queue, "soon");
    assertEquals("soon", context.createConsumer(queue).receiveBody(String.class, Await.TIMEOUT_MILLIS));
  }

  @Test
  public void aContextCommitsRollsBackAndAcknowledges() throws Exception {
    JMSContext transacted = context(JMSContext.SESSION_TRANSACTED);
    transacted.createProducer().send(queue, "dropped");
    transacted.rollback();
    transacted.createProducer().send(queue, "kept");
    transacted.commit();

    JMSContext manual = context(JMSContext.CLIENT_ACKNOWLEDGE);
    JMSConsumer consumer = manual.createConsumer(queue);
    assertEquals(List.of("kept"), drain(consumer));
    manual.recover();
    assertEquals(List.of("kept*"), drain(consumer));
    manual.acknowledge();
    manual.close();
    assertEquals(List.of(), drain(queue));
  }

  @Test
  public void withoutAutoStartNothingIsDeliveredUntilTheStart() throws Exception {
    send(queue, "pears");
    context.setAutoStart(false);
    JMSConsumer consumer = context.createConsumer(queue);
    assertNull(consumer.receiveNoWait());
    context.start();
    assertEquals(List.of("pears"), drain(consumer));
  }

  @Test
  public void theConnectionClosesWithTheLastOfItsContexts() {
    String id = Broker.name("client");
    context.setClientID(id);
    JMSContext second = context.createContext(JMSContext.AUTO_ACKNOWLEDGE);
    context.close();
    context.close();
    assertThrows(IllegalStateRuntimeException.class, context::createProducer);
    second.createProducer().send(queue, "still open");
    JMSContext rival = context(JMSContext.AUTO_ACKNOWLEDGE);
    assertThrows(InvalidClientIDRuntimeException.class, () -> rival.setClientID(id));
    second.close();
    rival.setClientID(id);
  }

  @Test
  public void aListenerMayCloseItsConsumerButNotItsContext() throws Exception {
    JMSConsumer consumer = context.createConsumer(queue);
    FutureTask<Void> attempts =
        new FutureTask<>(
            () -> {
              assertThrows(IllegalStateRuntimeException.class, context::stop);
              assertThrows(IllegalStateRuntimeException.class, context::close);
              consumer.close();
              return null;
            });
    consumer.setMessageListener(message -> attempts.run());
    send(queue, "first", "second");
    attempts.get();
    assertEquals(List.of("second"), drain(context.createConsumer(queue)));
  }

  @Test
  public void eachFailureHasItsUncheckedException() {
    JMSProducer sender = context.createProducer();
    assertThrows(InvalidSelectorRuntimeException.class, () -> context.createConsumer(queue, "a = = b"));
    assertThrows(InvalidDestinationRuntimeException.class, () -> sender.send(null, "m"));
    assertThrows(MessageFormatRuntimeException.class, () -> sender.send(queue, (Message) null));
    assertThrows(MessageFormatRuntimeException.class, () -> sender.send(queue, Map.of("when", new Object())));
    assertThrows(IllegalStateRuntimeException.class, context::commit);
    assertThrows(JMSRuntimeException.class, () -> factory.createContext(99));
    Queue small = context.createQueue(Broker.name("small"));
    sender.send(small, "1").send(small, "2").send(small, "3");
    assertEquals(
        "queue-full", assertThrows(ResourceAllocationRuntimeException.class, () -> sender.send(small, "4")).getErrorCode());
  }

  @Test
  public void jndiGivesAFactoryOfContexts() throws Exception {
    Context names =
        new InitialContext(
            new Hashtable<>(
                Map.of(
                    Context.INITIAL_CONTEXT_FACTORY, WompInitialContextFactory.class.getName(),
                    Context.PROVIDER_URL, "tcp://" + Broker.shared().address(),
                    "queue.Orders", queue.getQueueName())));
    try (JMSContext found = ((ConnectionFactory) names.lookup("ConnectionFactory")).createContext()) {
      found.createProducer().send((Queue) names.lookup("Orders"), "pears");
      assertEquals("3.1", found.getMetaData().getJMSVersion());
      assertFalse(found.getTransacted());
      assertTrue(found.getAutoStart());
    }
    assertEquals(List.of("pears"), drain(queue));
  }
}
