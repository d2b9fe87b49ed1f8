package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.junit.Test;
import womp.testing.Broker;

/** What WOMP adds to JMS 1.1. */
public class ExtensionsTest extends JmsFixture {
  private final String name = Broker.name("shared");

  private WompSession extended() throws JMSException {
    return (WompSession) session(started(factory), Session.AUTO_ACKNOWLEDGE);
  }

  @Test
  public void sharedConsumersSplitATopic() throws Exception {
    MessageConsumer first = extended().createSharedConsumer(topic, name, null);
    MessageConsumer second = extended().createSharedConsumer(topic, name, null);
    send(topic, "a", "b", "c", "d");
    List<String> all = new ArrayList<>(drain(first));
    assertEquals(2, all.size());
    all.addAll(drain(second));
    assertEquals(List.of("a", "b", "c", "d"), all.stream().sorted().toList());
  }

  @Test
  public void aSharedDurableSubscriptionKeepsMessagesForWhoeverAsks() throws Exception {
    extended().createSharedDurableConsumer(topic, name, null).close();
    send(topic, "a", "b");
    assertEquals("a", text(next(extended().createSharedDurableConsumer(topic, name, null))));
    assertEquals(List.of("b"), drain(extended().createSharedDurableConsumer(topic, name, null)));
  }

  @Test
  public void aRuleConsumerGetsTransformedBodies() throws Exception {
    assertThrows(JMSException.class, () -> extended().createRuleConsumer(queue, null, "absent", Map.of()));
    send(queue, "<order><price>5</price><price>70</price></order>");
    assertEquals(List.of("70"), drain(extended().createRuleConsumer(queue, null, "total", Map.of("min", "10"))));
  }

  @Test
  public void aBodyThatFailsARuleDoesNotHideThoseBehindIt() throws Exception {
    send(queue, "not XML", "<price>5</price>");
    assertEquals(List.of("5"), drain(extended().createRuleConsumer(queue, null, "total", Map.of())));
  }

  @Test
  public void compositesAndWildcardsAreNames() throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    send(session.createQueue(name + ".a, " + name + ".b, " + topic), "m");
    assertEquals(List.of("m", "m"), drain(session.createQueue(name + ".*")));
    assertEquals(List.of("m"), drain(subscriber));
  }

  @Test
  public void propertiesSetTheWiresOtherHeaders() throws Exception {
    Message message = session.createTextMessage("m");
    message.setStringProperty("JMS_WOMP_DuplicateID", "once");
    message.setStringProperty("JMS_WOMP_Key", "A-17");
    assertEquals("A-17", roundTrip(message).getStringProperty("JMS_WOMP_Key"));
    producer.send(queue, message);
    message.clearProperties();
    message.setLongProperty("JMS_WOMP_Delay", 3_600_000);
    producer.send(queue, message);
    assertNull(session.createConsumer(queue).receiveNoWait());
  }
}
