package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TransactionRolledBackException;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;

/** A client with a failover: URL carries on after a crash or a change of leader. */
public class FailoverTest extends Fixture {
  private static final int SENDERS = 4;
  private static final int SENDS_BETWEEN_OUTAGES = 40;

  private interface Outage {
    void cause() throws Exception;
  }

  private static String failover(String urls) {
    return "failover:(" + urls + ")?randomize=false&maxReconnectDelay=100";
  }

  @Test
  public void sendsAreStoredOnceAcrossCrashes() throws Exception {
    OpenWireBroker broker = closedLater(new OpenWireBroker(""));
    assertAnUnconfirmedSendIsStoredOnce(broker, broker.url(), broker::crash);
    assertBusySendersStoreEachMessageOnce(broker.url(), broker::crash);
  }

  @Test
  public void sendsAreStoredOnceAcrossChangesOfLeader() throws Exception {
    Cluster cluster = closedLater(new Cluster());
    cluster.start();
    assertAnUnconfirmedSendIsStoredOnce(cluster.leader(), cluster.urls(), cluster::changeLeader);
    assertBusySendersStoreEachMessageOnce(cluster.urls(), cluster::changeLeader);
  }

  /** The broker stores a message and dies before the client has heard so. The client then sends it again. */
  private void assertAnUnconfirmedSendIsStoredOnce(OpenWireBroker first, String urls, Outage outage) throws Exception {
    Relay relay = closedLater(new Relay(first));
    Session observer = session(connectTo(failover(urls)));
    MessageConsumer copies = observer.createConsumer(topic);
    Session session = session(connectTo(failover(relay.url() + "," + urls)));
    MessageProducer producer = session.createProducer(queue);
    producer.send(session.createTextMessage("confirmed"));
    relay.dropAnswers();
    Future<Void> unconfirmed =
        Await.inBackground(
            () -> {
              producer.send(session.createTextMessage("unconfirmed"));
              return null;
            });
    Await.until("the message is stored", () -> browse(observer, queue, null).contains("unconfirmed"));
    assertFalse(unconfirmed.isDone());

    outage.cause();
    unconfirmed.get();
    producer.send(session.createTextMessage("later"));
    // A consumer or a browser of this client would hide a duplicate, unless it is told not to check.
    Session unfiltered = session(connectTo(failover(urls) + "&jms.checkForDuplicates=false"));
    assertHolds(unfiltered, queue, "confirmed", "unconfirmed", "later");
    send(observer, topic, "still subscribed");
    assertReceives(copies, "still subscribed");
  }

  private void assertBusySendersStoreEachMessageOnce(String urls, Outage outage) throws Exception {
    Queue busy = new ActiveMQQueue(Broker.name("busy"));
    Connection connection = connectTo(failover(urls));
    AtomicInteger sent = new AtomicInteger();
    AtomicBoolean sending = new AtomicBoolean(true);
    List<Future<Void>> senders = new ArrayList<>();
    for (int i = 0; i < SENDERS; i++) {
      Session session = session(connection);
      MessageProducer producer = session.createProducer(busy);
      senders.add(
          Await.inBackground(
              () -> {
                while (sending.get()) {
                  producer.send(session.createTextMessage(Integer.toString(sent.getAndIncrement())));
                }
                return null;
              }));
    }
    try {
      awaitMore(sent);
      outage.cause();
      awaitMore(sent);
    } finally {
      sending.set(false);
    }
    for (Future<Void> sender : senders) {
      sender.get();
    }

    List<String> stored = browse(session(connectTo(failover(urls) + "&jms.checkForDuplicates=false")), busy, null);
    stored.sort(Comparator.comparing(Integer::valueOf));
    assertEquals(List.of(numbers(0, sent.get())), stored);
  }

  private static void awaitMore(AtomicInteger sent) throws Exception {
    int target = sent.get() + SENDS_BETWEEN_OUTAGES;
    Await.until("the senders go on", () -> sent.get() >= target);
  }

  @Test
  public void consumersOfEveryKindAreRestored() throws Exception {
    OpenWireBroker broker = closedLater(new OpenWireBroker(""));
    Connection connection = connectTo(failover(broker.url()) + "&jms.clientID=shop");
    Session session = session(connection);
    TemporaryQueue temporary = session.createTemporaryQueue();
    Queue pulled = session.createQueue("pulled?consumer.prefetchSize=0");
    List<MessageConsumer> consumers =
        List.of(
            session.createConsumer(queue),
            session.createConsumer(temporary),
            session.createDurableSubscriber(topic, "audit"));
    Future<Message> pull = Await.blocked(session(connection).createConsumer(pulled)::receive);

    broker.crash();
    for (Destination destination : List.of(queue, temporary, topic, session.createQueue("pulled"))) {
      send(session, destination, "pears", "plums");
    }
    for (MessageConsumer consumer : consumers) {
      assertReceives(consumer, "pears", "plums");
    }
    assertEquals("pears", text(pull.get()));
  }

  @Test
  public void anOpenTransactionIsReplayedOrRolledBackWhole() throws Exception {
    OpenWireBroker broker = closedLater(new OpenWireBroker(""));
    Connection connection = connectTo(failover(broker.url()) + "&jms.redeliveryPolicy.initialRedeliveryDelay=0");
    send(session(connection), queue, "pears");
    Session session = transactedSession(connection);
    Queue invoices = session.createQueue("invoices");
    MessageConsumer orders = session.createConsumer(queue);
    MessageProducer producer = session.createProducer(invoices);
    assertReceives(orders, "pears");
    producer.send(session.createTextMessage("invoice"));

    broker.crash();
    // The client commits only if the broker has delivered the order again by then, and that is a race.
    try {
      session.commit();
    } catch (TransactionRolledBackException tooEarly) {
      assertReceives(orders, "pears");
      producer.send(session.createTextMessage("invoice"));
      session.commit();
    }
    connection.close();
    Session observer = session(connectTo(broker.url()));
    assertHolds(observer, invoices, "invoice");
    assertHolds(observer, queue);
    assertHolds(observer, deadLetters);
  }
}
