package womp;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.Timeout;
import womp.testing.Await;
import womp.testing.Broker;

/** A client of the shared broker, and a queue and a topic of the test's own. */
public abstract class ClientFixture {
  @Rule public final Timeout timeout = Await.rule();

  final String queue = Broker.name("queue");
  final String topic = "topic://" + Broker.name("topic");
  Client client;

  @Before
  public void connect() throws Exception {
    client = builder(Broker.shared().address()).connect();
  }

  @After
  public void disconnect() {
    client.close();
  }

  static Client.Builder builder(String servers) {
    return Client.builder().servers(servers).timeout(Await.TIMEOUT);
  }

  static Message text(Object text) {
    return Message.ofText(text.toString()).build();
  }

  static List<String> numbers(int count) {
    return IntStream.range(0, count).mapToObj(Integer::toString).toList();
  }

  static List<String> contents(Client of, String queue) throws WompException {
    return of.browse(Source.of(queue)).map(Message::text).toList();
  }

  static Delivery next(Subscription subscription) throws Exception {
    return subscription.receive(Await.TIMEOUT).orElseThrow();
  }

  static boolean isIdle(Subscription subscription) throws Exception {
    return subscription.receive(Duration.ZERO).isEmpty();
  }

  static WompException assertCode(String code, ThrowingRunnable action) {
    WompException failure = assertThrows(WompException.class, action);
    assertEquals(failure.getMessage(), code, failure.code());
    return failure;
  }

  Delivery take(String from) throws Exception {
    return client.get(from, Await.TIMEOUT).orElseThrow();
  }
}
