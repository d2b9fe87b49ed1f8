package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.Connection;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TransactionRolledBackException;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import womp.Client;
import womp.Source;
import womp.Subscription;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Follower;
import womp.testing.Proxy;

/** 4.3.8, the exception listener; 4.4.12, 4.4.13 and 4.10, what holds when connections break. */
public class FailureTest extends JmsFixture {
  private final BlockingQueue<JMSException> reported = new LinkedBlockingQueue<>();
  private Proxy proxy;
  private Connection proxied;

  @Before
  public void connectThroughAProxy() throws Exception {
    proxy = new Proxy(Broker.shared());
    proxied = started(factoryFor(proxy.address()));
    proxied.setExceptionListener(reported::add);
  }

  @After
  public void closeTheProxy() throws Exception {
    proxied.close();
    proxy.close();
  }

  @Test
  public void aPersistentSendIsStoredOnceThoughItsConfirmationIsLost() throws Exception {
    proxy.loseReply(">PUT<");
    session(proxied, Session.AUTO_ACKNOWLEDGE).createProducer(queue).send(session.createTextMessage("m"));
    assertEquals(List.of("m"), drain(queue));
    assertEquals(2, proxy.connections());
    assertEquals(List.of(), List.copyOf(reported));
  }

  @Test
  public void aLostAutomaticAcknowledgementDoesNotRepeatItsMessage() throws Exception {
    send(queue, "a", "b");
    MessageConsumer consumer = session(proxied, Session.AUTO_ACKNOWLEDGE).createConsumer(queue);
    proxy.loseRequest(">ACK<");
    assertEquals("a", text(next(consumer)));
    assertEquals("b", text(next(consumer)));
    proxied.close();
    assertEquals(List.of(), drain(queue));
    assertEquals(2, proxy.connections());
  }

  @Test
  public void anotherCopyOfAnAcknowledgedMessageIsNotTakenForARepeat() throws Exception {
    try (Client client = Client.connect(factory.getServers())) {
      Source source = Source.of(topic.toString());
      List<Subscription> subscriptions =
          List.of(
              client.subscribe(source.durable(Broker.name("a"))),
              client.subscribe(source.durable(Broker.name("b"))));
      send(topic, "m");
      for (Subscription subscription : subscriptions) {
        subscription.receive().orElseThrow().reject("no");
      }
    }
    Queue dead = new WompQueue("DLQ." + topic.getTopicName());
    MessageConsumer consumer = session(proxied, Session.AUTO_ACKNOWLEDGE).createConsumer(dead);
    Message first = next(consumer);
    proxy.cut();
    assertEquals(first.getJMSMessageID(), next(consumer).getJMSMessageID());
  }

  @Test
  public void aLostClientAcknowledgementThrowsAndTheMessageComesAgain() throws Exception {
    send(queue, "m");
    MessageConsumer consumer = session(proxied, Session.CLIENT_ACKNOWLEDGE).createConsumer(queue);
    Message first = next(consumer);
    proxy.loseRequest(">ACK<");
    assertThrows(JMSException.class, first::acknowledge);
    Message again = next(consumer);
    assertEquals("m*", text(again));
    again.acknowledge();
  }

  @Test
  public void aTransactionThatLostItsConnectionRollsBackWhole() throws Exception {
    Queue out = new WompQueue(Broker.name("out"));
    send(queue, "m");
    Session own = session(proxied, Session.SESSION_TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    MessageProducer forward = own.createProducer(out);
    Message message = next(consumer);
    proxy.loseReply(">PUT<");
    forward.send(message);
    forward.send(next(consumer));
    assertThrows(TransactionRolledBackException.class, own::commit);
    forward.send(next(consumer));
    proxy.loseReply(">COMMIT<");
    own.commit();
    assertEquals(List.of("m"), drain(out));
    assertEquals(List.of(), drain(queue));
  }

  @Test
  public void theListenerHearsOfALostTemporaryQueue() throws Exception {
    Session own = session(proxied, Session.AUTO_ACKNOWLEDGE);
    MessageConsumer consumer = own.createConsumer(own.createTemporaryQueue());
    proxy.cut();
    assertEquals(InvalidDestinationException.class, Await.next(reported).getClass());
    assertThrows(InvalidDestinationException.class, consumer::receive);
  }

  @Test
  public void theListenerHearsWhenReconnectingIsGivenUpAndMayClose() throws Exception {
    WompConnectionFactory noReconnect = factoryFor(proxy.address());
    noReconnect.setReconnectTimeout(0);
    Connection own = started(noReconnect);
    own.setExceptionListener(
        failure -> {
          try {
            own.close();
            reported.add(failure);
          } catch (JMSException e) {
            throw new AssertionError(e);
          }
        });
    session(own, Session.CLIENT_ACKNOWLEDGE).createConsumer(queue).setMessageListener(message -> {});
    proxy.cut();
    assertEquals("closed", Await.next(reported).getErrorCode());
    assertThrows(javax.jms.IllegalStateException.class, own::start);
  }

  @Test
  public void aFollowerLeadsToTheLeader() throws Exception {
    try (Follower follower = new Follower(Broker.shared().address())) {
      send(queue, "m");
      Session own = session(started(factoryFor(follower.address())), Session.AUTO_ACKNOWLEDGE);
      assertEquals(List.of("m"), drain(own.createConsumer(queue)));
    }
  }

  @Test
  public void listenersAndDurableSubscriptionsOutliveACrashAndWhatWasConsumedStaysSo() throws Exception {
    try (Broker broker = new Broker("")) {
      WompConnectionFactory own = factoryFor(broker.address());
      own.setClientID("billing");
      Connection lasting = started(own);
      BlockingQueue<Message> received = new LinkedBlockingQueue<>();
      session(lasting, Session.AUTO_ACKNOWLEDGE).createDurableSubscriber(topic, "s").setMessageListener(received::add);
      MessageProducer publisher = session(lasting, Session.AUTO_ACKNOWLEDGE).createProducer(topic);
      publisher.send(session.createTextMessage("before"));
      assertEquals("before", text(Await.next(received)));
      broker.crash();
      publisher.send(session.createTextMessage("after"));
      assertEquals("after", text(Await.next(received)));
      lasting.close();
      broker.crash();
      Connection later = started(own);
      assertEquals(List.of(), drain(session(later, Session.AUTO_ACKNOWLEDGE).createDurableSubscriber(topic, "s")));
      later.close();
    }
  }
}
