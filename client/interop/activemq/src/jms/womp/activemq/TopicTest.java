package womp.activemq;

import static org.junit.Assert.assertThrows;

import javax.jms.Connection;
import javax.jms.InvalidClientIDException;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.Session;
import org.junit.Test;
import womp.testing.Broker;

/** Subscribers, durable or not. */
public class TopicTest extends Fixture {
  private final String clientId = "jms.clientID=" + Broker.name("shop");

  @Test
  public void everySubscriberGetsACopyButNoLocalLeavesOutItsOwnConnections() throws Exception {
    Connection connection = connect();
    MessageConsumer all = session(connection).createConsumer(topic);
    MessageConsumer foreign = session(connection).createConsumer(topic, null, true);
    send(session(connection), topic, "local");
    send(session(connect()), topic, "foreign");
    assertReceives(all, "local", "foreign");
    assertReceives(foreign, "foreign");
  }

  @Test
  public void aDurableSubscriptionKeepsWhatItsSubscriberMissesThroughACrash() throws Exception {
    OpenWireBroker broker = closedLater(new OpenWireBroker(""));
    Connection subscriber = connectTo(broker.url() + "?" + clientId);
    session(subscriber).createDurableSubscriber(topic, "audit");
    subscriber.close();
    send(session(connectTo(broker.url())), topic, "pears", "plums");
    broker.crash();
    Session session = session(connectTo(broker.url() + "?" + clientId));
    assertReceives(session.createDurableSubscriber(topic, "audit"), "pears", "plums");
  }

  @Test
  public void unsubscribingDropsTheBacklog() throws Exception {
    Session session = session(connect(clientId));
    session.createDurableSubscriber(topic, "audit").close();
    send(session, topic, "dropped");
    session.unsubscribe("audit");
    assertThrows(InvalidDestinationException.class, () -> session.unsubscribe("audit"));

    MessageConsumer subscriber = session.createDurableSubscriber(topic, "audit");
    send(session, topic, "kept");
    assertReceives(subscriber, "kept");
  }

  @Test
  public void anotherSelectorReplacesTheSubscription() throws Exception {
    Session session = session(connect(clientId));
    session.createDurableSubscriber(topic, "audit").close();
    send(session, topic, "dropped");
    MessageConsumer subscriber = session.createDurableSubscriber(topic, "audit", "JMSPriority > 0", false);
    send(session, topic, "kept");
    assertReceives(subscriber, "kept");
  }

  @Test
  public void aClientIdAndItsSubscriptionHaveOneUserAtATime() throws Exception {
    Connection connection = connect(clientId);
    MessageConsumer subscriber = session(connection).createDurableSubscriber(topic, "audit");
    assertThrows(InvalidClientIDException.class, () -> connect(clientId));
    Session other = session(connection);
    assertThrows(JMSException.class, () -> other.createDurableSubscriber(topic, "audit"));
    assertThrows(JMSException.class, () -> other.unsubscribe("audit"));
    send(other, topic, "pears");
    assertReceives(subscriber, "pears");
  }

  @Test
  public void aVirtualTopicFeedsItsConsumersQueue() throws Exception {
    Session session = session(connect());
    String name = "VirtualTopic." + topic.getPhysicalName();
    Queue billing = session.createQueue("Consumer.billing." + name);
    session.createConsumer(billing).close();
    send(session, session.createTopic(name), "pears");
    assertReceives(session.createConsumer(billing), "pears");
  }

  @Test
  public void aSubscriberThatAcknowledgesLazilyReceivesMoreThanMaxBacklog() throws Exception {
    String url = closedLater(new OpenWireBroker("<limits max-backlog='2MiB'/>")).url();
    Session session = connectTo(url).createSession(false, Session.DUPS_OK_ACKNOWLEDGE);
    MessageConsumer subscriber = session.createConsumer(topic);
    String text = "x".repeat(20_000);
    for (int i = 0; i < 300; i++) {
      send(session, topic, text);
      assertReceives(subscriber, text);
    }
  }
}
