package womp;

import static org.junit.Assert.assertEquals;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import org.junit.Test;

public class SchedulesTest extends ClientFixture {
  private static final Instant LATER = Instant.parse("2100-01-01T00:00:00Z");

  private static Message on(Schedule schedule) {
    return Message.ofText("tick").schedule(schedule).build();
  }

  private List<ScheduleStatus> listed() throws WompException {
    return client.schedules().stream().filter(s -> s.destination().endsWith(queue)).toList();
  }

  @Test
  public void aCountedScheduleFiresThatOftenAndEnds() throws Exception {
    client.send(queue, on(Schedule.every(Duration.ofMillis(1)).count(3)));
    for (int i = 0; i < 3; i++) {
      take(queue).ack();
    }
    assertEquals(List.of(), listed());
    assertEquals(List.of(), contents(client, queue));
  }

  @Test
  public void aScheduleIsListedAndRemoved() throws Exception {
    client.send(queue, on(Schedule.cron("0 2 * * *", ZoneId.of("Asia/Kolkata")).startingAt(LATER).count(5)));
    ScheduleStatus s = listed().get(0);
    assertEquals(
        List.of(Instant.parse("2100-01-01T20:30:00Z"), "0 2 * * *", "Asia/Kolkata", 5L, 0L, Optional.empty(), Optional.empty()),
        List.of(s.next(), s.cron().orElseThrow(), s.timeZone().orElseThrow(), s.count(), s.fired(), s.every(), s.problem()));
    client.unschedule(s.id());
    assertCode("not-found", () -> client.unschedule(s.id()));
    client.send(queue, on(Schedule.cron("0 0 29 2 *", ZoneOffset.UTC)));
    assertCode("bad-header", () -> client.send(queue, on(Schedule.every(Duration.ZERO))));
  }

  @Test
  public void schedulesAreListedAcrossPages() throws Exception {
    for (int i = 0; i < 101; i++) {
      client.sendAsync(queue, on(Schedule.at(LATER.plusMillis(i))));
    }
    client.flush();
    assertEquals(numbers(101), listed().stream().map(s -> "" + Duration.between(LATER, s.next()).toMillis()).toList());
  }
}
