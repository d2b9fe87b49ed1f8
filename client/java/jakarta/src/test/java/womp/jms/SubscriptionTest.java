package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import jakarta.jms.IllegalStateRuntimeException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSRuntimeException;
import java.util.ArrayList;
import java.util.List;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Proxy;

/** Shared and durable subscriptions. */
public class SubscriptionTest extends ContextFixture {
  private final String name = Broker.name("audit");

  @Test
  public void sharedConsumersOnTwoConnectionsGetEachMessageOnce() throws Exception {
    JMSConsumer first = context.createSharedConsumer(topic, name);
    JMSConsumer second = context(JMSContext.AUTO_ACKNOWLEDGE).createSharedConsumer(topic, name);
    send(topic, "1", "2", "3", "4");
    List<String> received = new ArrayList<>(drain(first));
    received.addAll(drain(second));
    assertEquals(List.of("1", "2", "3", "4"), received.stream().sorted().toList());

    first.close();
    second.close();
    send(topic, "missed");
    assertEquals(List.of(), drain(context.createSharedConsumer(topic, name)));
  }

  @Test
  public void aSharedDurableSubscriptionNeedsNoClientIdAndLastsUntilItIsDeleted() throws Exception {
    context.createSharedDurableConsumer(topic, name).close();
    send(topic, "kept");
    JMSConsumer consumer = context.createSharedDurableConsumer(topic, name);
    assertEquals(List.of("kept"), drain(consumer));
    assertThrows(JMSRuntimeException.class, () -> context.unsubscribe(name));
    consumer.close();
    send(topic, "deleted");
    context.unsubscribe(name);
    assertEquals(List.of(), drain(context.createSharedDurableConsumer(topic, name)));
  }

  @Test
  public void aDurableSubscriptionThatIsNotSharedNeedsAClientId() throws Exception {
    assertThrows(IllegalStateRuntimeException.class, () -> context.createDurableConsumer(topic, name));
    JMSContext named = context(JMSContext.AUTO_ACKNOWLEDGE);
    named.setClientID(Broker.name("client"));
    named.createDurableConsumer(topic, name).close();
    send(topic, "kept");
    assertEquals(List.of("kept"), drain(named.createDurableConsumer(topic, name)));
  }

  @Test
  public void aDurableAndANonDurableSubscriptionOfOneNameAreSeparateAlsoAfterALostConnection() throws Exception {
    try (Proxy proxy = new Proxy(Broker.shared());
        JMSContext fragile = factoryFor(proxy.address()).createContext()) {
      JMSConsumer durable = fragile.createSharedDurableConsumer(topic, name);
      JMSConsumer nonDurable = fragile.createSharedConsumer(topic, name);
      send(topic, "pears");
      assertEquals(List.of("pears"), drain(nonDurable));
      proxy.cut();
      assertEquals("pears", durable.receiveBody(String.class, Await.TIMEOUT_MILLIS));
    }
  }
}
