package womp;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.Test;
import womp.testing.Broker;

/** Moving and counting messages. */
public class AdministrationTest extends ClientFixture {
  @Test
  public void moveTakesTheMessagesThatMatchAndReturnsDeadLetters() throws Exception {
    String other = Broker.name("other");
    client.send(queue, "dead");
    take(queue).reject("unwanted");
    String id = client.send(queue, "by id").messageId().orElseThrow();
    client.send(queue, Message.ofText("by selector").header("region", "NL").build());
    client.send(queue, "left");

    assertEquals(1, client.move(Source.of(queue).messageId(id), other));
    assertEquals(1, client.move(Source.of(queue).selector("region = 'NL'"), other));
    assertCode("bad-header", () -> client.move(Source.of(queue).selector(""), other));
    assertEquals(1, client.move(Source.of("DLQ." + queue)));
    assertEquals(List.of("by id", "by selector"), contents(client, other));
    assertEquals(List.of("dead", "left"), contents(client, queue).stream().sorted().toList());
  }

  @Test
  public void aMoveThatLeavesMessagesBehindThrows() throws Exception {
    for (String number : numbers(4)) {
      client.send(queue, number);
    }
    String failure = assertCode("queue-full", () -> client.move(Source.of(queue), Broker.name("small"))).getMessage();
    assertTrue(failure, failure.contains("moved 3, and left others behind"));
    assertEquals(List.of("3"), contents(client, queue));
  }

  @Test
  public void statsCountsEachStateOfAMessage() throws Exception {
    for (String number : numbers(10)) {
      client.send(queue, number);
    }
    client.send(queue, Message.ofText("later").delay(Duration.ofHours(1)).build());
    take(queue).ack();
    take(queue).ack();
    for (int held = 0; held < 3; held++) {
      take(queue);
    }

    DestinationStats stats = client.stats(queue).get(0);
    assertEquals("queue://" + queue, stats.name());
    assertEquals(
        List.of(5L, 3L, 1L, 11L, 2L),
        List.of(stats.ready(), stats.inFlight(), stats.delayed(), stats.received(), stats.settled()));
    assertEquals(List.of(0L, 0L, 0L, 0L), List.of(stats.consumers(), stats.redelivered(), stats.expired(), stats.dead()));
    assertTrue(stats.toString(), stats.bytes() > 0 && stats.oldest().isPresent());
    assertTrue(client.stats().stream().anyMatch(each -> each.name().equals(stats.name())));
    client.delete(Source.of(queue));
    assertEquals(Optional.empty(), client.stats(queue).get(0).oldest());
  }
}
