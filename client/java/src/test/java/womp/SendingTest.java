package womp;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;

public class SendingTest extends ClientFixture {
  private Message roundTrip(Message.Builder message) throws Exception {
    client.send(queue, message.build());
    Delivery delivery = take(queue);
    delivery.ack();
    return delivery.message();
  }

  @Test
  public void anyTextSurvives() throws Exception {
    for (String text :
        List.of("", " ", "梨 🍐 é", "]]> <a> &amp;", "a\r\nb\rc\n", "\0\u001b\uffff", "梨<".repeat(99_999))) {
      Message received = roundTrip(Message.ofText(text));
      assertEquals(text, received.text());
      assertFalse(received.isBinary());
    }
  }

  @Test
  public void anyBytesSurvive() throws Exception {
    Random random = new Random(1);
    for (int size : new int[] {0, 1, 2, 3, 1 << 20}) {
      byte[] bytes = new byte[size];
      random.nextBytes(bytes);
      Message received = roundTrip(Message.ofBytes(bytes));
      assertTrue(received.isBinary());
      assertArrayEquals(bytes, received.bytes());
    }
  }

  @Test
  public void xmlLosesOnlyItsDeclaration() throws Exception {
    String order = "<order xmlns='urn:o'><!-- é --><n>1</n></order>";
    Message received = roundTrip(Message.ofXml("\uFEFF<?xml version='1.0' encoding='UTF-16'?>\r\n" + order));
    assertEquals(order, received.text());
    assertEquals(Optional.of("application/xml"), received.contentType());
    String withDtd = "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>";
    assertEquals(withDtd, roundTrip(Message.ofXml(withDtd)).text());
  }

  @Test
  public void everyHeaderSurvives() throws Exception {
    Message.Builder sent =
        Message.ofText("m")
            .priority(7)
            .persistent(false)
            .timeToLive(Duration.ofHours(1))
            .correlationId("c<1>")
            .contentType("text/csv")
            .replyTo("answers")
            .key("A-17")
            .group("customer 9")
            .header("名前 \"\t", " a\r\n")
            .header("byte", (byte) -1)
            .header("long", Long.MIN_VALUE)
            .header("float", Float.NaN)
            .header("yes", true);
    Message received = roundTrip(sent);
    assertEquals(7, received.priority());
    assertFalse(received.isPersistent());
    assertEquals(Optional.of(Duration.ofHours(1)), received.timeToLive());
    assertEquals(Optional.of("c<1>"), received.correlationId());
    assertEquals(Optional.of("text/csv"), received.contentType());
    assertEquals(Optional.of("queue://answers"), received.replyTo());
    assertEquals(Optional.of("A-17"), received.key());
    assertEquals(Optional.of("customer 9"), received.group());
    assertEquals(Optional.of("queue://" + queue), received.destination());
    assertEquals(sent.build().headers(), received.headers());
    assertEquals(received.headers(), roundTrip(received.toBuilder()).headers());
  }

  @Test
  public void whatCannotTravelIsRefusedByName() throws Exception {
    assertThrows(IllegalArgumentException.class, () -> Message.ofXml("<a><b></a>"));
    assertThrows(IllegalArgumentException.class, () -> Message.ofText("m").header("list", List.of()));
    assertThrows(IllegalArgumentException.class, () -> client.send(queue, "half \ud83c"));
    Message bell = Message.ofText("m").header("note", "a\u0007").build();
    Exception refusal = assertThrows(IllegalArgumentException.class, () -> client.send(queue, bell));
    assertEquals("note holds U+0007 at index 1, which XML cannot carry", refusal.getMessage());
    assertCode("bad-destination", () -> client.send("a..b", "m"));
    client.send(queue, "fine");
    assertEquals(List.of("fine"), contents(client, queue));
  }

  @Test
  public void aFrameOverTheLimitFailsAlone() throws Exception {
    client.sendAsync(queue, text("before"));
    CompletableFuture<Receipt> huge = client.sendAsync(queue, text("x".repeat(12 << 20)));
    client.sendAsync(queue, text("after"));
    assertTrue(assertCode("too-large", client::flush).getMessage().contains("max-frame"));
    assertThrows(Exception.class, huge::get);
    assertEquals(List.of("before", "after"), contents(client, queue));
  }

  @Test
  public void aDuplicateIdIsStoredOnce() throws Exception {
    Message message = Message.ofText("m").duplicateId("once").build();
    Receipt first = client.send(queue, message);
    Receipt second = client.send(queue, message);
    assertFalse(first.isDuplicate());
    assertTrue(second.isDuplicate());
    assertEquals(first.messageId(), second.messageId());
    assertEquals(List.of("m"), contents(client, queue));
  }

  @Test
  public void aPipelineKeepsItsOrderAroundRefusals() throws Exception {
    List<CompletableFuture<Receipt>> refused = new ArrayList<>();
    for (String number : numbers(3000)) {
      client.sendAsync(queue, text(number));
      if (number.endsWith("77")) {
        refused.add(client.sendAsync("a..b", text("never")));
      }
    }
    assertCode("bad-destination", client::flush);
    client.flush();
    assertEquals(numbers(3000), contents(client, queue));
    Await.until("each has failed", () -> refused.stream().allMatch(f -> f.isCompletedExceptionally()));
  }

  @Test
  public void aFullQueueRefusesUntilThereIsRoom() throws Exception {
    String small = Broker.name("small");
    numbers(20).forEach(number -> client.sendAsync(small, text(number)));
    assertCode("queue-full", client::flush);
    take(small).ack();
    client.send(small, "later");
    assertEquals(List.of("1", "2", "later"), contents(client, small));
  }

  @Test
  public void threadsShareAClient() throws Exception {
    List<FutureTask<Void>> senders = new ArrayList<>();
    for (String thread : numbers(8)) {
      senders.add(Await.inBackground(() -> sendAll(queue + "." + thread, numbers(25))));
    }
    for (String thread : numbers(8)) {
      senders.remove(0).get();
      assertEquals(numbers(25), contents(client, queue + "." + thread));
    }
  }

  private Void sendAll(String to, List<String> texts) throws WompException {
    for (String text : texts) {
      client.send(to, text);
    }
    return null;
  }

  @Test
  public void closingWaitsForThePipelineAndRefusesMore() throws Exception {
    Client other = Client.connect(Broker.shared().address());
    numbers(200).forEach(number -> other.sendAsync(queue, text(number)));
    other.close();
    other.close();
    assertCode(WompException.CLOSED, () -> other.send(queue, "late"));
    assertEquals(numbers(200), contents(client, queue));
  }

  @Test
  public void aTransactionTakesEffectWholeOrNotAtAll() throws Exception {
    String out = queue + ".out";
    client.send(queue, "in");
    try (Transaction abandoned = client.begin()) {
      abandoned.ack(take(queue));
      abandoned.send(out, "dropped");
    }
    try (Transaction failed = client.begin()) {
      failed.send(out, "dropped too");
      assertCode("bad-destination", () -> failed.send("a..b", "m"));
      assertCode(WompException.ROLLED_BACK, failed::commit);
    }
    try (Transaction transaction = client.begin()) {
      Delivery again = take(queue);
      assertEquals(2, again.deliveryCount());
      transaction.ack(again);
      transaction.send(out, "kept");
      assertEquals(List.of(), contents(client, out));
      transaction.commit();
      assertThrows(IllegalStateException.class, transaction::commit);
    }
    assertEquals(List.of(), contents(client, queue));
    assertEquals(List.of("kept"), contents(client, out));
  }

  @Test
  public void aSenderThatReadsTheSocketPassesOnWhatIsMeantForOtherThreads() throws Exception {
    FutureTask<Void> sending =
        Await.inBackground(
            () -> {
              for (String number : numbers(300)) {
                client.send(queue, number);
              }
              return null;
            });
    for (String number : numbers(30)) {
      client.send(topic, "unheard");
      try (Subscription subscription = client.subscribe(topic)) {
        client.send(topic, number);
        assertEquals(number, next(subscription).message().text());
      }
    }
    sending.get();
    assertEquals(numbers(300), contents(client, queue));
  }
}
