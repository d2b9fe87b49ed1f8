package womp;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Objects;
import womp.internal.Deadline;
import womp.internal.Request;

/**
 * The times at which the server sends copies of a message. It is immutable.
 *
 * <pre>{@code
 * Message.ofText("tick").schedule(Schedule.every(Duration.ofHours(1)).count(24)).build()
 * }</pre>
 */
public final class Schedule {
  private final Instant at;
  private final Long everyMillis;
  private final String cron;
  private final String timeZone;
  private final Integer count;

  private Schedule(Instant at, Long everyMillis, String cron, String timeZone, Integer count) {
    this.at = at;
    this.everyMillis = everyMillis;
    this.cron = cron;
    this.timeZone = timeZone;
    this.count = count;
  }

  /** Fires once, at that time. */
  public static Schedule at(Instant time) {
    return new Schedule(Objects.requireNonNull(time, "time"), null, null, null, null);
  }

  /** Fires after each interval. */
  public static Schedule every(Duration interval) {
    return new Schedule(null, Deadline.millis(interval, "interval"), null, null, null);
  }

  /** Fires at each time of a cron expression of five fields, in UTC or a zone that has a name. */
  public static Schedule cron(String expression, ZoneId zone) {
    if (expression.isBlank()) {
      throw new IllegalArgumentException("the cron expression is empty; it must have five fields");
    }
    return new Schedule(null, null, expression, zone.equals(ZoneOffset.UTC) ? "UTC" : zone.getId(), null);
  }

  /** Returns this schedule with its first firing at that time or, with cron, not before it. */
  public Schedule startingAt(Instant time) {
    return new Schedule(Objects.requireNonNull(time, "time"), everyMillis, cron, timeZone, count);
  }

  /** Returns this schedule with an end after that many firings. */
  public Schedule count(int firings) {
    return new Schedule(at, everyMillis, cron, timeZone, firings);
  }

  void addTo(Request put) {
    put.header("at", Objects.toString(at, null))
        .header("every", Objects.toString(everyMillis, null))
        .header("cron", cron)
        .header("time-zone", timeZone)
        .header("count", Objects.toString(count, null));
  }
}
