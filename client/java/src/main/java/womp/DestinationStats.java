package womp;

import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** The counts of a queue, a topic or a durable subscription. A topic's messages are in its subscriptions. */
public final class DestinationStats {
  private final Map<String, String> attributes;

  DestinationStats(Map<String, String> attributes) {
    this.attributes = attributes;
  }

  /** Returns the name with its prefix, such as queue://orders. */
  public String name() {
    return attributes.get("name");
  }

  /** Returns how many messages a consumer could take now. */
  public long ready() {
    return number("ready");
  }

  /** Returns how many messages are delivered and not yet settled. */
  public long inFlight() {
    return number("in-flight");
  }

  /** Returns how many messages wait for their delay to end. */
  public long delayed() {
    return number("delayed");
  }

  /** Returns how many consumers are attached. */
  public long consumers() {
    return number("consumers");
  }

  /** Returns the stored size of the messages. */
  public long bytes() {
    return number("bytes");
  }

  /** Returns the earliest timestamp among the first message of each priority. */
  public Optional<Instant> oldest() {
    return Optional.of(number("oldest")).filter(millis -> millis != 0).map(Instant::ofEpochMilli);
  }

  /** Returns how many messages have arrived since the server started. */
  public long received() {
    return number("received");
  }

  /** Returns how many messages have been acknowledged since the server started. */
  public long settled() {
    return number("settled");
  }

  /** Returns how many deliveries were redeliveries since the server started. */
  public long redelivered() {
    return number("redelivered");
  }

  /** Returns how many messages have expired since the server started. */
  public long expired() {
    return number("expired");
  }

  /** Returns how many messages have been dead-lettered since the server started. */
  public long dead() {
    return number("dead");
  }

  private long number(String attribute) {
    return Long.parseLong(attributes.get(attribute));
  }

  @Override
  public String toString() {
    return "DestinationStats" + attributes;
  }
}
