package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import javax.jms.Connection;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.junit.Before;
import org.junit.Test;
import womp.testing.Broker;

/** Local transactions, and the redelivery that the client does itself. */
public class TransactionTest extends Fixture {
  /** This is more than the broker's own max-failures, which must not cut the client's policy short. */
  private static final int REDELIVERIES = 9;

  private final ActiveMQQueue invoices = new ActiveMQQueue(Broker.name("invoices"));
  private Session observer;
  private Connection connection;

  @Before
  public void connectWithAPolicy() throws Exception {
    observer = session(connect());
    connection =
        connect(
            "jms.prefetchPolicy.all=4",
            "jms.redeliveryPolicy.initialRedeliveryDelay=0",
            "jms.redeliveryPolicy.redeliveryDelay=0",
            "jms.redeliveryPolicy.maximumRedeliveries=" + REDELIVERIES);
  }

  @Test
  public void sendsTakeEffectAtTheCommit() throws Exception {
    Session dropped = transactedSession(connection);
    Session kept = transactedSession(connection);
    send(kept, queue, "pears");
    send(dropped, queue, "figs");
    send(kept, queue, "plums");
    dropped.rollback();
    assertHolds(observer, queue);
    kept.commit();
    dropped.commit();
    assertHolds(observer, queue, "pears", "plums");
  }

  @Test
  public void aRollbackRepeatsEachMessageOnceAndACommitSettlesIt() throws Exception {
    send(observer, queue, numbers(0, 20));
    Session session = transactedSession(connection);
    MessageConsumer consumer = session.createConsumer(queue);
    assertReceives(consumer, numbers(0, 10));
    send(session, invoices, "first try");
    session.rollback();

    assertTrue(assertReceives(consumer, numbers(0, 10)).getJMSRedelivered());
    assertReceives(consumer, numbers(10, 18));
    send(session, invoices, "second try");
    session.commit();
    connection.close();
    assertHolds(observer, queue, "18", "19");
    assertHolds(observer, invoices, "second try");
  }

  @Test
  public void closingRollsBack() throws Exception {
    send(observer, queue, "pears");
    Session session = transactedSession(connection);
    assertReceives(session.createConsumer(queue), "pears");
    send(session, invoices, "unfinished");
    connection.close();
    assertTrue(assertReceives(observer.createConsumer(queue), "pears").getJMSRedelivered());
    assertHolds(observer, invoices);
  }

  @Test
  public void theClientsPolicyDecidesWhenRollbacksMakeADeadLetter() throws Exception {
    send(observer, queue, "poison", "pears");
    Session session = transactedSession(connection);
    MessageConsumer consumer = session.createConsumer(queue);
    for (int delivery = 1; delivery <= 1 + REDELIVERIES; delivery++) {
      assertEquals(delivery, assertReceives(consumer, "poison").getIntProperty("JMSXDeliveryCount"));
      session.rollback();
    }
    assertReceives(consumer, "pears");
    session.commit();
    connection.close();

    Message dead = assertReceives(observer.createConsumer(deadLetters), "poison");
    assertEquals(queue, ((ActiveMQMessage) dead).getOriginalDestination());
    assertHolds(observer, queue);
  }

  @Test
  public void aConsumerOfActiveMQsSharedQueueGetsEveryDeadLetter() throws Exception {
    String url = closedLater(new OpenWireBroker("")).url();
    Session session = transactedSession(connectTo(url + "?jms.redeliveryPolicy.maximumRedeliveries=0"));
    Session operator = session(connectTo(url));
    ActiveMQQueue shared = new ActiveMQQueue("ActiveMQ.DLQ");
    MessageConsumer letters = operator.createConsumer(shared);
    for (ActiveMQQueue source : List.of(queue, invoices)) {
      send(operator, source, "poison");
      assertReceives(session.createConsumer(source), "poison");
      session.rollback();
      assertEquals(source, ((ActiveMQMessage) assertReceives(letters, "poison")).getOriginalDestination());
    }
    send(operator, shared, "sent there directly");
    assertReceives(letters, "sent there directly");
  }

  @Test
  public void aListenerThatKeepsThrowingMakesADeadLetterWithItsCause() throws Exception {
    AtomicInteger calls = new AtomicInteger();
    session(connection)
        .createConsumer(queue)
        .setMessageListener(
            message -> {
              calls.incrementAndGet();
              throw new IllegalStateException("out of stock");
            });
    send(observer, queue, "poison");

    Message dead = assertReceives(observer.createConsumer(deadLetters), "poison");
    String cause = dead.getStringProperty("dlqDeliveryFailureCause");
    assertTrue(cause, cause.contains("out of stock"));
    assertEquals(1 + REDELIVERIES, calls.get());
  }
}
