package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.stream.IntStream;
import javax.jms.Destination;
import javax.jms.IllegalStateException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.ResourceAllocationException;
import javax.jms.Session;
import javax.jms.TransactionRolledBackException;
import org.junit.Test;
import womp.testing.Broker;

/** 4.4.7, transactions; 4.4.10 to 4.4.12, order, acknowledgement and recovery. */
public class AcknowledgementTest extends JmsFixture {
  @Test
  public void theAutomaticModesSettleWhatWasReceivedAndNoMore() throws Exception {
    factory.setReceivePrefetch(10);
    for (int mode : List.of(Session.AUTO_ACKNOWLEDGE, Session.DUPS_OK_ACKNOWLEDGE)) {
      send(queue, "a", "b");
      Session own = session(started(factory), mode);
      next(own.createConsumer(queue)).acknowledge();
      own.recover();
      own.close();
      assertEquals(List.of("b"), drain(queue));
    }
  }

  @Test
  public void acknowledgeCoversAllThatTheSessionHasConsumed() throws Exception {
    Queue other = new WompQueue(Broker.name("other"));
    send(queue, "a", "b", "c");
    send(other, "x");
    Session own = session(Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = own.createConsumer(queue);
    Message first = next(consumer);
    next(consumer);
    MessageConsumer closed = own.createConsumer(other);
    next(closed);
    closed.close();
    first.acknowledge();
    next(consumer);
    own.close();
    assertEquals(List.of("c*"), drain(queue));
    assertEquals(List.of(), drain(other));
  }

  @Test
  public void recoverAndRollbackStartAgainAtTheFirstUnacknowledged() throws Exception {
    for (int mode : List.of(Session.CLIENT_ACKNOWLEDGE, Session.SESSION_TRANSACTED)) {
      for (Destination from : List.of(queue, topic, session.createTemporaryQueue(), session.createTemporaryTopic())) {
        Session own = session(mode);
        Action undo = own.getTransacted() ? own::rollback : own::recover;
        MessageConsumer consumer = own.createConsumer(from);
        send(from, "a", "b", "c", "d");
        settle(own, next(consumer));
        for (int count = 1; count <= 3; count++) {
          assertEquals(count, next(consumer).getIntProperty("JMSXDeliveryCount"));
          next(consumer);
          undo.run();
        }
        Message again = next(consumer);
        assertEquals("b*", text(again));
        assertEquals(List.of("c*", "d"), drain(consumer));
        settle(own, again);
        undo.run();
        assertEquals(List.of(), drain(consumer));
        own.close();
      }
    }
  }

  private static void settle(Session in, Message message) throws Exception {
    message.acknowledge();
    if (in.getTransacted()) {
      in.commit();
    }
  }

  @Test
  public void moreThanThePrefetchCanBeUnsettled() throws Exception {
    factory.setPrefetch(2);
    String[] texts = IntStream.range(0, 9).mapToObj(Integer::toString).toArray(String[]::new);
    for (int mode : List.of(Session.CLIENT_ACKNOWLEDGE, Session.SESSION_TRANSACTED)) {
      MessageConsumer consumer = session(started(factory), mode).createConsumer(topic);
      send(topic, texts);
      assertEquals(List.of(texts), drain(consumer));
    }
  }

  @Test
  public void aRedeliveredMessageIsTheOneThatWasSent() throws Exception {
    send(queue, "original");
    Session own = session(Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = own.createConsumer(queue);
    next(consumer).clearBody();
    own.recover();
    assertEquals(List.of("original*"), drain(consumer));
  }

  @Test
  public void aTransactionsSendsAppearAtCommit() throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    Session own = session(Session.SESSION_TRANSACTED);
    own.commit();
    own.rollback();
    MessageProducer sender = own.createProducer(null);
    sender.send(queue, own.createTextMessage("dropped"));
    own.rollback();
    sender.send(queue, own.createTextMessage("q"));
    sender.send(topic, own.createTextMessage("t"));
    sender.close();
    assertEquals(List.of(), drain(queue));
    assertEquals(List.of(), drain(subscriber));
    own.commit();
    assertEquals(List.of("q"), drain(queue));
    assertEquals(List.of("t"), drain(subscriber));
  }

  @Test
  public void aTransactionOutlastsItsConsumer() throws Exception {
    send(queue, "a", "b");
    Session own = session(Session.SESSION_TRANSACTED);
    for (Action end : List.<Action>of(own::commit, own::rollback)) {
      MessageConsumer consumer = own.createConsumer(queue);
      next(consumer);
      consumer.close();
      end.run();
    }
    assertEquals(List.of("b*"), drain(queue));
  }

  @Test
  public void aRefusedCommitRollsBackAndTheSessionGoesOn() throws Exception {
    Queue small = new WompQueue(Broker.name("small"));
    send(small, "1", "2", "3");
    assertThrows(ResourceAllocationException.class, () -> send(small, "4"));
    send(queue, "in");
    Session own = session(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    own.createProducer(small).send(next(consumer));
    assertThrows(TransactionRolledBackException.class, own::commit);
    assertEquals(List.of("1", "2", "3"), drain(small));
    own.createProducer(small).send(next(consumer));
    own.commit();
    assertEquals(List.of("in"), drain(small));
  }

  @Test
  public void eachModeRefusesTheOthersMethods() throws Exception {
    assertThrows(IllegalStateException.class, session::commit);
    assertThrows(IllegalStateException.class, session::rollback);
    assertThrows(IllegalStateException.class, session(Session.SESSION_TRANSACTED)::recover);
  }

  @Test
  public void individualAcknowledgementSettlesOnlyThatMessage() throws Exception {
    send(queue, "1", "2", "3");
    Session individual = session(WompSession.INDIVIDUAL_ACKNOWLEDGE);
    MessageConsumer consumer = individual.createConsumer(queue);
    next(consumer);
    Message second = next(consumer);
    next(consumer);
    second.acknowledge();
    second.acknowledge();
    individual.close();
    assertEquals(List.of("1*", "3*"), drain(queue));
  }
}
