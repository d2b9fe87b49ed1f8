package womp.jms;

import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import javax.jms.Connection;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TransactionRolledBackException;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Proxy;

/** A listener works through a queue while its connection is stopped, started and broken at random. */
public class DisturbanceTest extends JmsFixture {
  private static final List<String> NUMBERS = IntStream.range(0, 200).mapToObj(Integer::toString).toList();

  private final Random random = new Random(1);
  private final List<String> handled = new CopyOnWriteArrayList<>();
  private Proxy proxy;
  private Connection disturbed;

  @Before
  public void fillTheQueue() throws Exception {
    Session batch = session(Session.SESSION_TRANSACTED);
    MessageProducer sender = batch.createProducer(queue);
    for (String number : NUMBERS) {
      sender.send(batch.createTextMessage(number));
    }
    batch.commit();
    proxy = new Proxy(Broker.shared());
    factory.setServers(proxy.address());
    factory.setPrefetch(5);
    factory.setClientID(Broker.name("disturbed"));
    disturbed = started(factory);
  }

  @After
  public void closeTheProxy() throws Exception {
    disturbed.close();
    proxy.close();
  }

  /** Disturbs only after progress, so that no message fails often enough to be dead-lettered. */
  private void disturbUntilAllAreHandled() throws Exception {
    while (handled.size() < NUMBERS.size()) {
      int target = Math.min(NUMBERS.size(), handled.size() + 8 + random.nextInt(20));
      Await.until(target + " are handled", () -> handled.size() >= target);
      if (random.nextInt(3) == 0) {
        proxy.cut();
      } else {
        disturbed.stop();
        disturbed.start();
      }
    }
  }

  @Test
  public void anAutomaticSessionHandlesEachOnceInOrder() throws Exception {
    MessageConsumer consumer = session(disturbed, Session.AUTO_ACKNOWLEDGE).createConsumer(queue);
    consumer.setMessageListener(
        listener(
            message -> {
              Thread.sleep(1);
              handled.add(text(message).replace("*", ""));
            }));
    disturbUntilAllAreHandled();
    assertEquals(NUMBERS, handled);
  }

  @Test
  public void aTransactedSessionForwardsEachOnceInOrder() throws Exception {
    Queue out = new WompQueue(Broker.name("out"));
    Session own = session(disturbed, Session.SESSION_TRANSACTED);
    MessageProducer forward = own.createProducer(out);
    own.createConsumer(queue)
        .setMessageListener(
            listener(
                message -> {
                  forward.send(message);
                  try {
                    own.commit();
                    handled.add(text(message).replace("*", ""));
                  } catch (TransactionRolledBackException comesAgain) {
                    return;
                  }
                }));
    disturbUntilAllAreHandled();
    assertEquals(NUMBERS, handled);
    assertEquals(NUMBERS, drain(out));
    assertEquals(List.of(), drain(queue));
  }
}
