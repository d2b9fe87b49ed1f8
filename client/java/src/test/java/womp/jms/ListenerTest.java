package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.jms.Connection;
import javax.jms.ConnectionConsumer;
import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.IllegalStateException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.ServerSession;
import javax.jms.ServerSessionPool;
import javax.jms.Session;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;

/** 4.4.14 to 4.5.2, asynchronous delivery; 8.2, connection consumers. */
public class ListenerTest extends JmsFixture {
  private final BlockingQueue<String> received = new LinkedBlockingQueue<>();

  private void assertReceived(String... texts) throws InterruptedException {
    List<String> got = new ArrayList<>();
    while (got.size() < texts.length) {
      got.add(Await.next(received));
    }
    assertEquals(List.of(texts), got);
  }

  private MessageConsumer listen(Session in, Destination to, Handler then) throws Exception {
    MessageConsumer consumer = in.createConsumer(to);
    consumer.setMessageListener(
        listener(
            message -> {
              received.add(text(message));
              then.handle(message);
            }));
    return consumer;
  }

  @Test
  public void aListenerCanBeSetAndRemoved() throws Exception {
    send(queue, "a", "b");
    MessageConsumer consumer = listen(session(Session.AUTO_ACKNOWLEDGE), queue, message -> {});
    assertReceived("a", "b");
    assertThrows(IllegalStateException.class, consumer::receiveNoWait);
    consumer.setMessageListener(null);
    send(queue, "c");
    assertEquals(List.of("c"), drain(consumer));
  }

  @Test
  public void aSessionsListenersShareOneThread() throws Exception {
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    Session own = session(Session.AUTO_ACKNOWLEDGE);
    for (Destination from : List.of(queue, topic, topic)) {
      listen(own, from, message -> threads.add(Thread.currentThread()));
    }
    send(queue, "m");
    send(topic, "m");
    assertReceived("m", "m", "m");
    own.close();
    assertEquals(1, threads.size());
    Thread thread = threads.iterator().next();
    assertFalse(thread.isDaemon());
    thread.join();
  }

  @Test
  public void sessionsRunAtOnceAndTheirListenersMayAllClose() throws Exception {
    Connection own = started(factory);
    CyclicBarrier together = new CyclicBarrier(2);
    for (int i = 0; i < 2; i++) {
      Handler closing =
          message -> {
            together.await();
            own.close();
            received.add("closed");
          };
      listen(session(own, Session.AUTO_ACKNOWLEDGE), topic, closing);
    }
    send(topic, "m");
    assertReceived("m", "m", "closed", "closed");
  }

  @Test
  public void aListenerThatClosesHasConsumedItsMessage() throws Exception {
    for (int way = 0; way < 3; way++) {
      send(queue, "a", "b");
      Connection own = closedLater(factory.createConnection());
      Session listening = session(own, Session.AUTO_ACKNOWLEDGE);
      MessageConsumer consumer = listening.createConsumer(queue);
      Action close = List.<Action>of(own::close, listening::close, consumer::close).get(way);
      consumer.setMessageListener(
          listener(
              message -> {
                close.run();
                received.add(text(message));
              }));
      own.start();
      assertReceived("a");
      own.close();
      assertEquals(List.of("b"), drain(queue));
    }
  }

  @Test
  public void inTheAutomaticModesAThrowOrARecoverRedeliversAtOnce() throws Exception {
    for (int mode : List.of(Session.AUTO_ACKNOWLEDGE, Session.DUPS_OK_ACKNOWLEDGE)) {
      for (Destination from : List.of(queue, topic)) {
        Session own = session(mode);
        listen(
            own,
            from,
            message -> {
              if (text(message).equals("throw")) {
                throw new ArithmeticException();
              } else if (text(message).equals("recover")) {
                own.recover();
              }
            });
        send(from, "throw", "recover", "fine");
        assertReceived("throw", "throw*", "recover", "recover*", "fine");
        own.close();
      }
    }
    assertEquals(List.of(), drain(queue));
  }

  @Test
  public void inTheOtherModesTheNextMessageFollowsAThrow() throws Exception {
    for (int mode : List.of(Session.CLIENT_ACKNOWLEDGE, Session.SESSION_TRANSACTED)) {
      Session own = session(mode);
      listen(own, queue, message -> Integer.parseInt(text(message)));
      send(queue, "a", "b");
      assertReceived("a", "b");
      own.close();
      assertEquals(List.of("a*", "b*"), drain(queue));
    }
  }

  @Test
  public void aPoisonMessageEndsInTheDeadLetterQueue() throws Exception {
    Queue fragile = new WompQueue(Broker.name("fragile"));
    send(fragile, "poison", "7");
    listen(session(Session.AUTO_ACKNOWLEDGE), fragile, message -> Integer.parseInt(text(message)));
    assertReceived("poison", "poison*", "7");
    Message dead = next(session.createConsumer(new WompQueue("DLQ." + fragile.getQueueName())));
    assertEquals(fragile.toString(), dead.getStringProperty("JMS_WOMP_OriginalDestination"));
    String reason = dead.getStringProperty("JMS_WOMP_DeadReason");
    assertTrue(reason, reason.contains("NumberFormatException"));
  }

  @Test
  public void theReasonNamesWhatAListenerThrewInTheOtherModesToo() throws Exception {
    for (int mode : List.of(Session.CLIENT_ACKNOWLEDGE, Session.SESSION_TRANSACTED)) {
      Queue fragile = new WompQueue(Broker.name("fragile"));
      send(fragile, "poison");
      for (String expected : List.of("poison", "poison*")) {
        Session own = session(mode);
        listen(own, fragile, message -> Integer.parseInt(text(message)));
        assertReceived(expected);
        own.close();
      }
      Message dead = next(session.createConsumer(new WompQueue("DLQ." + fragile.getQueueName())));
      String reason = dead.getStringProperty("JMS_WOMP_DeadReason");
      assertTrue(reason, reason.contains("NumberFormatException"));
    }
  }

  @Test
  public void aDeadLetterShowsItsFormerTimeToLiveAndDoesNotExpire() throws Exception {
    Queue fragile = new WompQueue(Broker.name("fragile"));
    session.createProducer(fragile).send(session.createTextMessage("poison"), DeliveryMode.PERSISTENT, 4, 600_000);
    listen(session(Session.AUTO_ACKNOWLEDGE), fragile, message -> Integer.parseInt(text(message)));
    Message dead = next(session.createConsumer(new WompQueue("DLQ." + fragile.getQueueName())));
    assertEquals(600_000L, dead.getObjectProperty("JMS_WOMP_OriginalTimeToLive"));
    assertEquals(0, dead.getJMSExpiration());
  }

  @Test
  public void aListenerThatThrowsWaitsForItsMessageBeforeItGetsTheNext() throws Exception {
    send(queue, "a", "b");
    listen(
        session(Session.AUTO_ACKNOWLEDGE),
        queue,
        message -> assertTrue(text(message).startsWith("b") || message.getIntProperty("JMSXDeliveryCount") == 3));
    assertReceived("a", "a*", "a*", "b");
  }

  @Test
  public void aListenerCommitsAndRollsBack() throws Exception {
    Queue out = new WompQueue(Broker.name("out"));
    Session own = session(Session.SESSION_TRANSACTED);
    MessageProducer forward = own.createProducer(out);
    send(queue, "a", "b");
    listen(
        own,
        queue,
        message -> {
          forward.send(message);
          (message.getJMSRedelivered() ? (Action) own::commit : (Action) own::rollback).run();
        });
    assertReceived("a", "a*", "b", "b*");
    own.close();
    assertEquals(List.of("a", "b"), drain(out));
    assertEquals(List.of(), drain(queue));
  }

  /** A pool of one session, which runs on the thread that starts it. */
  private record Pool(Session getSession) implements ServerSessionPool, ServerSession {
    @Override
    public ServerSession getServerSession() {
      return this;
    }

    @Override
    public void start() {
      getSession.run();
    }
  }

  @Test
  public void aConnectionConsumerDeliversToAPoolsSessions() throws Exception {
    Session pooled = session(Session.AUTO_ACKNOWLEDGE);
    AtomicBoolean failed = new AtomicBoolean();
    pooled.setMessageListener(
        listener(
            message -> {
              received.add(text(message));
              if (text(message).equals("c") && !failed.getAndSet(true)) {
                throw new ArithmeticException();
              }
            }));
    Pool pool = new Pool(pooled);
    send(queue, "a", "b", "c");
    ConnectionConsumer consumer = connection.createConnectionConsumer(queue, null, pool, 2);
    assertSame(pool, consumer.getServerSessionPool());
    assertReceived("a", "b", "c", "c*");
    consumer.close();
    String name = Broker.name("durable");
    session.createDurableSubscriber(topic, name).close();
    send(topic, "kept");
    connection.createDurableConnectionConsumer(topic, name, null, pool, 1);
    assertReceived("kept");
    assertEquals(List.of(), drain(queue));
  }
}
