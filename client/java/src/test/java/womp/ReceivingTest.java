package womp;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;

public class ReceivingTest extends ClientFixture {
  private static final String ORDER = "<order><price>5</price><price>70</price></order>";

  @Test
  public void aWaitingGetHoldsNothingUp() throws Exception {
    assertEquals(Optional.empty(), client.get(queue, Duration.ofMillis(1)));
    FutureTask<Delivery> waiting = Await.blocked(() -> take(queue));
    Receipt receipt = client.send(queue, "m");
    assertEquals(receipt.messageId(), waiting.get().message().id());
  }

  @Test
  public void anInterruptedGetLosesNothing() throws Exception {
    Thread.currentThread().interrupt();
    assertThrows(InterruptedException.class, () -> take(queue));
    client.send(queue, "m");
    assertEquals(1, take(queue).deliveryCount());
  }

  @Test
  public void keysAndSelectorsPickMessages() throws Exception {
    for (int n = 0; n < 4; n++) {
      client.send(queue, Message.ofText("m" + n).key("k" + n).header("n", n).build());
    }
    Source source = Source.of(queue);
    assertEquals("m2", client.get(source.key("k2"), Duration.ZERO).orElseThrow().message().text());
    assertEquals(List.of("m3"), client.browse(source.selector("n > 2")).map(Message::text).toList());
    assertCode("bad-selector", () -> client.subscribe(source.selector("n >")));
    assertCode("bad-header", () -> client.delete(source.key("")));
    assertEquals(2, client.delete(source.selector("n < 2")));
  }

  @Test
  public void aRuleTransformsWhatIsReceived() throws Exception {
    client.send(queue, Message.ofXml(ORDER).build());
    client.send(queue, ORDER);
    Source total = Source.of(queue).rule("total");
    assertCode("unknown-rule", () -> client.get(total.rule("absent"), Duration.ZERO));
    assertEquals("75", client.get(total, Duration.ZERO).orElseThrow().message().text());
    assertEquals("70", next(client.subscribe(total.param("min", "10"))).message().text());
  }

  @Test
  public void aDeliveryIsSettledOnce() throws Exception {
    client.send(queue, Message.ofText("m").timeToLive(Duration.ofDays(1)).build());
    Delivery first = take(queue);
    first.touch();
    first.nack();
    assertCode("stale-ack", first::ack);
    Delivery second = take(queue);
    assertEquals(2, second.deliveryCount());
    second.reject("out of stock");
    Delivery dead = take("DLQ." + queue);
    assertEquals(Optional.of("out of stock"), dead.message().deadReason());
    assertEquals(Optional.of("queue://" + queue), dead.message().originalDestination());
    assertEquals(Optional.of(Duration.ofDays(1)), dead.message().originalTimeToLive());
    assertEquals(Optional.empty(), dead.message().timeToLive());
    dead.nack(Duration.ofHours(1));
    assertEquals(Optional.empty(), client.get("DLQ." + queue, Duration.ZERO));
  }

  @Test
  public void prefetchBoundsWhatIsUnsettled() throws Exception {
    numbers(3).forEach(number -> client.sendAsync(queue, text(number)));
    try (Subscription subscription = client.subscribe(Source.of(queue).prefetch(2))) {
      Delivery first = next(subscription);
      assertEquals("1", next(subscription).message().text());
      assertTrue(isIdle(subscription));
      first.ack();
      assertEquals("2", next(subscription).message().text());
    }
  }

  @Test
  public void closingReturnsWhatWasNotReceivedAsNew() throws Exception {
    numbers(3).forEach(number -> client.sendAsync(queue, text(number)));
    client.flush();
    Subscription subscription = client.subscribe(queue);
    Delivery held = next(subscription);
    subscription.close();
    assertEquals(Optional.empty(), subscription.receive());
    held.ack();
    Delivery second = take(queue);
    assertEquals("1", second.message().text());
    assertEquals(1, second.deliveryCount());
  }

  @Test
  public void aDurableSubscriptionCollectsUntilItIsRemoved() throws Exception {
    String name = Broker.name("billing");
    client.subscribe(Source.of(topic).durable(name)).close();
    client.send(topic, "while away");
    try (Subscription subscription = client.subscribe(Source.of(topic).durable(name))) {
      assertEquals("while away", next(subscription).message().text());
      assertCode("in-use", () -> client.unsubscribe(name));
    }
    client.unsubscribe(name);
    assertCode("not-found", () -> client.unsubscribe(name));
  }

  @Test
  public void aSubscriberThatFellBehindIsTold() throws Exception {
    try (Client slow = Client.connect(Broker.shared().address())) {
      Subscription subscription = slow.subscribe(Source.of(topic).prefetch(1));
      for (int i = 0; i < 4; i++) {
        client.send(topic, "x".repeat(600_000));
      }
      assertEquals(600_000, next(subscription).message().text().length());
      assertCode("queue-full", subscription::receive);
    }
  }

  @Test
  public void eachRequestGetsItsOwnAnswer() throws Exception {
    client.work(Source.of(queue), 2, job -> client.reply(job.message(), text("re " + job.message().text())));
    List<FutureTask<Message>> answers = new ArrayList<>();
    for (String number : numbers(10)) {
      answers.add(Await.inBackground(() -> client.request(queue, text(number), Await.TIMEOUT)));
    }
    for (String number : numbers(10)) {
      assertEquals("re " + number, answers.remove(0).get().text());
    }
  }

  @Test
  public void anAnswerToOneWhoHasGoneIsDropped() throws Exception {
    try (Client shortTimeout = Client.connect(Broker.shared().address())) {
      assertCode(WompException.TIMEOUT, () -> shortTimeout.request(queue, text("?"), Duration.ofMillis(1)));
    }
    assertEquals(Optional.empty(), client.reply(take(queue).message(), text("too late")));
  }

  @Test
  public void aWorkerRunsItsThreadsAtOnce() throws Exception {
    CyclicBarrier together = new CyclicBarrier(4);
    client.work(Source.of(queue), 4, job -> together.await());
    numbers(12).forEach(number -> client.sendAsync(queue, text(number)));
    Await.until("all are acknowledged", () -> contents(client, queue).isEmpty());
    assertEquals(List.of(), contents(client, "DLQ." + queue));
  }

  @Test
  public void aBusyWorkerHoldsTwoForEachThreadAndFinishesOnClose() throws Exception {
    numbers(5).forEach(number -> client.sendAsync(queue, text(number)));
    client.flush();
    BlockingQueue<String> begun = new LinkedBlockingQueue<>();
    CountDownLatch release = new CountDownLatch(1);
    Worker.Handler slow =
        job -> {
          begun.add(job.message().text());
          release.await();
        };
    Worker worker = client.work(Source.of(queue), 1, slow);
    assertEquals("0", Await.next(begun));
    assertEquals("2", take(queue).message().text());
    FutureTask<Void> closing =
        Await.blocked(
            () -> {
              worker.close();
              return null;
            });
    assertFalse(closing.isDone());
    release.countDown();
    worker.join();
    assertEquals(List.of("1", "2", "3", "4"), contents(client, queue).stream().sorted().toList());
  }

  @Test
  public void aHandlerThatKeepsThrowingDeadLettersWithItsReason() throws Exception {
    String fragile = Broker.name("fragile");
    client.send(fragile, "poison");
    client.work(
        Source.of(fragile),
        1,
        job -> {
          throw new IllegalStateException("no such\0customer");
        });
    String reason = take("DLQ." + fragile).message().deadReason().orElseThrow();
    assertTrue(reason, reason.endsWith("IllegalStateException: no such?customer"));
  }
}
