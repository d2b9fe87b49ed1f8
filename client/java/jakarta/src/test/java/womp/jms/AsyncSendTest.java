package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertThrows;

import jakarta.jms.CompletionListener;
import jakarta.jms.DeliveryMode;
import jakarta.jms.IllegalStateException;
import jakarta.jms.IllegalStateRuntimeException;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.JMSProducer;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Proxy;

/** Sends with a CompletionListener. */
public class AsyncSendTest extends ContextFixture {
  /** The text of each message that completed, and the error code of each that failed. */
  private final List<String> outcomes = new CopyOnWriteArrayList<>();

  /** Returns a listener that runs a handler, and notes the outcome unless the handler throws. */
  private CompletionListener noting(Handler handler) {
    return new CompletionListener() {
      @Override
      public void onCompletion(Message message) {
        listener(handler).onMessage(message);
        listener(completed -> outcomes.add(text(completed))).onMessage(message);
      }

      @Override
      public void onException(Message message, Exception failure) {
        outcomes.add(((JMSException) failure).getErrorCode());
      }
    };
  }

  private static List<String> numbers(int count) {
    return IntStream.range(0, count).mapToObj(Integer::toString).toList();
  }

  @Test
  public void listenersAreCalledInOrderWithTheHeadersSetAndBeforeCloseReturns() throws Exception {
    JMSProducer sender = context.createProducer().setAsync(noting(sent -> assertNotNull(sent.getJMSMessageID())));
    numbers(300).forEach(number -> sender.send(queue, number));
    context.close();
    assertEquals(numbers(300), outcomes);
    assertEquals(numbers(300), drain(queue));
  }

  @Test
  public void aRefusalReachesTheListenerInItsTurn() throws Exception {
    Queue small = new WompQueue(Broker.name("small"));
    JMSProducer sender = context.createProducer().setAsync(noting(sent -> {}));
    numbers(4).forEach(number -> sender.send(small, number));
    sender.send(queue, "after");
    context.close();
    assertEquals(List.of("0", "1", "2", "queue-full", "after"), outcomes);
  }

  @Test
  public void aLostConfirmationNeitherDoublesNorReordersTheSends() throws Exception {
    try (Proxy proxy = new Proxy(Broker.shared());
        JMSContext fragile = factoryFor(proxy.address()).createContext()) {
      proxy.loseReply("<command>PUT</command>");
      JMSProducer sender = fragile.createProducer().setDeliveryMode(DeliveryMode.NON_PERSISTENT);
      sender.setAsync(noting(sent -> {}));
      numbers(20).forEach(number -> sender.send(queue, number));
      sender.setAsync(null).send(queue, "20");
      assertEquals(2, proxy.connections());
    }
    assertEquals(numbers(20), outcomes);
    assertEquals(numbers(21), drain(queue));
  }

  @Test
  public void aCommitWaitsForTheListeners() throws Exception {
    CountDownLatch release = new CountDownLatch(1);
    JMSContext transacted = context(JMSContext.SESSION_TRANSACTED);
    transacted.createProducer().setAsync(noting(sent -> release.await())).send(queue, "pears");
    FutureTask<Void> commit = Await.blocked(task(transacted::commit));
    assertEquals(List.of(), drain(queue));
    assertFalse(commit.isDone());
    release.countDown();
    commit.get();
    assertEquals(List.of("pears"), drain(queue));
  }

  @Test
  public void aListenerMustNotCallWhatWouldWaitForIt() throws Exception {
    Handler closing =
        sent -> {
          assertThrows(IllegalStateException.class, producer::close);
          assertThrows(IllegalStateException.class, session::close);
          assertThrows(IllegalStateException.class, connection::close);
        };
    producer.send(queue, session.createTextMessage("classic"), noting(closing));
    producer.close();

    JMSContext transacted = context(JMSContext.SESSION_TRANSACTED);
    Handler ending =
        sent -> {
          assertThrows(IllegalStateRuntimeException.class, transacted::commit);
          assertThrows(IllegalStateRuntimeException.class, transacted::rollback);
          assertThrows(IllegalStateRuntimeException.class, transacted::close);
        };
    transacted.createProducer().setAsync(noting(ending)).send(queue, "simplified");
    transacted.commit();
    assertEquals(List.of("classic", "simplified"), outcomes);
    assertEquals(List.of("classic", "simplified"), drain(queue));
  }

  @Test
  public void aCloseEndsAChainOfSendsThatEachListenerContinues() throws Exception {
    JMSProducer sender = context.createProducer();
    sender.setAsync(noting(sent -> sender.send(queue, "pears"))).send(queue, "pears");
    Await.until("the chain runs", () -> outcomes.size() >= 3);
    context.close();
    // The last listener throws, because its send is refused.
    assertEquals(outcomes.size() + 1, drain(queue).size());
  }

  @Test
  public void withFailoverACloseGivesUpOnAnAbsentBrokerAndTellsTheListeners() throws Exception {
    Proxy proxy = new Proxy(Broker.shared());
    JMSContext stranded = new WompConnectionFactory("failover:(" + proxy.address() + ")?jms.heartbeat=250").createContext();
    proxy.close();
    stranded.createProducer().setAsync(noting(sent -> {})).send(queue, "pears");
    stranded.close();
    assertEquals(List.of("closed"), outcomes);
  }
}
