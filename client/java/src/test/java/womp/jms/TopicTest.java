package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import javax.jms.Connection;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import javax.jms.Topic;
import javax.jms.TopicSubscriber;
import org.junit.Test;
import womp.testing.Broker;

/** Chapter 6, publish and subscribe. */
public class TopicTest extends JmsFixture {
  private final String name = Broker.name("subscription");

  private Connection as(String clientId) throws JMSException {
    factory.setClientID(clientId + " of " + name);
    return started(factory);
  }

  private static Session auto(Connection of) throws JMSException {
    return session(of, Session.AUTO_ACKNOWLEDGE);
  }

  @Test
  public void eachSubscriberSeesWhatIsPublishedWhileItLasts() throws Exception {
    send(topic, "before");
    MessageConsumer first = session.createConsumer(topic);
    send(topic, "a");
    MessageConsumer second = session.createConsumer(topic);
    send(topic, "b");
    assertEquals(List.of("a", "b"), drain(first));
    assertEquals(List.of("b"), drain(second));
  }

  @Test
  public void noLocalLeavesOutItsOwnConnection() throws Exception {
    Connection own = as("ann");
    Session subscribing = auto(own);
    TopicSubscriber plain = (TopicSubscriber) subscribing.createConsumer(topic, null, true);
    TopicSubscriber durable = subscribing.createDurableSubscriber(topic, name, null, true);
    auto(own).createProducer(topic).send(session.createTextMessage("local"));
    send(topic, "remote");
    for (TopicSubscriber subscriber : List.of(plain, durable)) {
      assertTrue(subscriber.getNoLocal());
      assertEquals(topic, subscriber.getTopic());
      assertEquals(List.of("remote"), drain(subscriber));
    }
  }

  @Test
  public void aDurableSubscriptionBelongsToItsClientIdAndKeepsWhatIsUnacknowledged() throws Exception {
    Connection first = as("ann");
    MessageConsumer subscriber = session(first, Session.CLIENT_ACKNOWLEDGE).createDurableSubscriber(topic, name);
    send(topic, "acknowledged", "seen", "prefetched");
    next(subscriber).acknowledge();
    next(subscriber);
    first.close();
    send(topic, "while away");
    assertEquals(List.of(), drain(auto(as("bob")).createDurableSubscriber(topic, name)));
    subscriber = auto(as("ann")).createDurableSubscriber(topic, name);
    assertEquals(List.of("seen*", "prefetched", "while away"), drain(subscriber));
  }

  @Test
  public void anotherTopicSelectorOrNoLocalStartsAfresh() throws Exception {
    Session own = auto(as("ann"));
    Topic other = new WompTopic(Broker.name("other"));
    own.createDurableSubscriber(other, name).close();
    send(other, "of the old topic");
    for (int change = 0; change < 3; change++) {
      MessageConsumer changed = own.createDurableSubscriber(topic, name, change > 0 ? "TRUE" : null, change > 1);
      assertEquals("change " + change, List.of(), drain(changed));
      changed.close();
      send(topic, "m");
    }
    assertEquals(List.of("m"), drain(own.createDurableSubscriber(topic, name, "TRUE", true)));
  }

  @Test
  public void aDurableSubscriptionHasOneSubscriberAndIsRemovedWithoutIt() throws Exception {
    Connection own = as("ann");
    Session subscribing = auto(own);
    MessageConsumer active = subscribing.createDurableSubscriber(topic, name);
    assertThrows(JMSException.class, () -> auto(own).createDurableSubscriber(topic, name));
    assertThrows(JMSException.class, () -> auto(own).createDurableSubscriber(topic, name, "TRUE", false));
    assertThrows(JMSException.class, () -> subscribing.unsubscribe(name));
    active.close();
    send(topic, "m");
    subscribing.unsubscribe(name);
    assertThrows(InvalidDestinationException.class, () -> subscribing.unsubscribe(name));
    assertEquals(List.of(), drain(subscribing.createDurableSubscriber(topic, name)));
    Topic temporary = subscribing.createTemporaryTopic();
    assertThrows(InvalidDestinationException.class, () -> subscribing.createDurableSubscriber(temporary, "t"));
  }

  @Test
  public void aSubscriptionsNameIsAnyText() throws Exception {
    Session own = auto(as("a/b, c"));
    for (String odd : List.of("with space", "a/b", "a..b,*>", "梨")) {
      own.createDurableSubscriber(topic, odd).close();
      send(topic, odd);
      MessageConsumer subscriber = own.createDurableSubscriber(topic, odd);
      assertEquals(List.of(odd), drain(subscriber));
      subscriber.close();
      own.unsubscribe(odd);
    }
  }
}
