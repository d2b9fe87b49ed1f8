package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import javax.jms.Connection;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.ActiveMQSession;
import org.junit.Before;
import org.junit.Test;

/** Each mode settles what the program has handled, and no more. */
public class AcknowledgementTest extends Fixture {
  private static final int COUNT = 30;
  private static final String SMALL_PREFETCH = "jms.prefetchPolicy.all=4";

  private Session observer;

  @Before
  public void fillTheQueue() throws Exception {
    observer = session(connect());
    send(observer, queue, numbers(0, COUNT));
  }

  @Test
  public void automaticAcknowledgementReturnsWhatWasOnlyPrefetchedAsNew() throws Exception {
    Connection connection = connect(SMALL_PREFETCH);
    assertReceives(session(connection).createConsumer(queue), numbers(0, 20));
    connection.close();
    assertHolds(observer, queue, numbers(20, COUNT));
    assertFalse(assertReceives(observer.createConsumer(queue), "20").getJMSRedelivered());
  }

  @Test
  public void dupsOkSettlesEverything() throws Exception {
    assertSettlesEverything(connect(SMALL_PREFETCH), Session.DUPS_OK_ACKNOWLEDGE);
  }

  @Test
  public void optimisedAcknowledgementSettlesEverything() throws Exception {
    assertSettlesEverything(connect(SMALL_PREFETCH, "jms.optimizeAcknowledge=true"), Session.AUTO_ACKNOWLEDGE);
  }

  private void assertSettlesEverything(Connection connection, int mode) throws Exception {
    MessageConsumer consumer = connection.createSession(false, mode).createConsumer(queue);
    assertReceives(consumer, numbers(0, COUNT));
    consumer.close();
    connection.close();
    assertHolds(observer, queue);
  }

  @Test
  public void aClientAcknowledgesAllThatItHasReceivedEvenBeyondItsPrefetch() throws Exception {
    Connection connection = connect(SMALL_PREFETCH);
    MessageConsumer consumer = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE).createConsumer(queue);
    assertReceives(consumer, numbers(0, 20)).acknowledge();
    assertReceives(consumer, "20");
    connection.close();

    MessageConsumer next = observer.createConsumer(queue);
    assertEquals(2, assertReceives(next, "20").getIntProperty("JMSXDeliveryCount"));
    assertEquals(1, assertReceives(next, "21").getIntProperty("JMSXDeliveryCount"));
  }

  @Test
  public void anIndividualAcknowledgementSettlesOneMessage() throws Exception {
    Connection connection = connect(SMALL_PREFETCH);
    Session session = connection.createSession(false, ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(queue);
    for (int number = 0; number < COUNT; number++) {
      Message message = assertReceives(consumer, Integer.toString(number));
      if (number % 10 != 3) {
        message.acknowledge();
      }
    }
    connection.close();
    assertHolds(observer, queue, "3", "13", "23");
  }

  @Test
  public void recoveryRepeatsWhatWasNotAcknowledgedOnce() throws Exception {
    Connection connection = connect(SMALL_PREFETCH, "jms.redeliveryPolicy.initialRedeliveryDelay=0");
    Session session = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(queue);
    assertReceives(consumer, "0").acknowledge();
    assertReceives(consumer, "1", "2");
    session.recover();
    assertTrue(assertReceives(consumer, "1", "2").getJMSRedelivered());
    assertReceives(consumer, numbers(3, COUNT)).acknowledge();
    connection.close();
    assertHolds(observer, queue);
  }
}
