package womp;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** What the server says of a schedule that has not ended. */
public final class ScheduleStatus {
  private final Map<String, String> attributes;

  ScheduleStatus(Map<String, String> attributes) {
    this.attributes = attributes;
  }

  /** Returns the schedule's id, which is the id in its send's receipt. */
  public String id() {
    return attributes.get("id");
  }

  /** Returns where the schedule sends. */
  public String destination() {
    return attributes.get("destination");
  }

  /** Returns the user who made the schedule. */
  public Optional<String> user() {
    return text("user");
  }

  /** Returns the time of the next firing. It is in the past while a firing waits. */
  public Instant next() {
    return Instant.ofEpochMilli(number("next"));
  }

  /** Returns the interval between firings. */
  public Optional<Duration> every() {
    return Optional.of(Duration.ofMillis(number("every"))).filter(interval -> !interval.isZero());
  }

  /** Returns the cron expression. */
  public Optional<String> cron() {
    return text("cron");
  }

  /** Returns the name of the cron expression's zone. */
  public Optional<String> timeZone() {
    return text("time-zone");
  }

  /** Returns how often the schedule fires in all, or 0 if it has no end. */
  public long count() {
    return number("count");
  }

  /** Returns how often the schedule has fired. */
  public long fired() {
    return number("fired");
  }

  /** Returns the error for which a firing waits. */
  public Optional<String> problem() {
    return text("problem");
  }

  private Optional<String> text(String name) {
    return Optional.of(attributes.get(name)).filter(value -> !value.isEmpty());
  }

  private long number(String name) {
    return Long.parseLong(attributes.get(name));
  }

  @Override
  public String toString() {
    return "ScheduleStatus" + attributes;
  }
}
