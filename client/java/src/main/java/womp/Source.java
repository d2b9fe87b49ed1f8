package womp;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import womp.internal.Deadline;
import womp.internal.Request;

/**
 * Which messages to receive, and how. It is immutable: each method returns a changed copy. The
 * server refuses, by name, an option that the command does not take.
 *
 * <pre>{@code
 * Source.of("topic://prices").selector("region = 'NL'").durable("billing")
 * }</pre>
 */
public final class Source {
  private static final int UNSET = -1;

  private final Map<String, String> headers;
  private final Map<String, String> params;
  private final int prefetch;

  private Source(Map<String, String> headers, Map<String, String> params, int prefetch) {
    this.headers = headers;
    this.params = params;
    this.prefetch = prefetch;
  }

  /** Names a queue, a topic, a wildcard, or a list of them separated by commas. */
  public static Source of(String destination) {
    return new Source(Map.of(), Map.of(), UNSET).with("destination", destination);
  }

  /** Takes only the messages that match a selector in JMS syntax. */
  public Source selector(String selector) {
    return with("selector", selector);
  }

  /** Takes only the messages with this key. Not for subscriptions. */
  public Source key(String key) {
    return with("key", key);
  }

  /** Takes only the message with this id. Not for subscriptions. */
  public Source messageId(String id) {
    return with("message-id", id);
  }

  /** Has the server run each body through the stylesheet of this name. */
  public Source rule(String rule) {
    return with("rule", rule);
  }

  /** Sets one of the rule's parameters. */
  public Source param(String name, String value) {
    Map<String, String> changed = new LinkedHashMap<>(params);
    changed.put(Objects.requireNonNull(name, "name"), Objects.requireNonNull(value, name));
    return new Source(headers, changed, prefetch);
  }

  /** Has the server take back a delivery that is neither settled nor touched for this long. */
  public Source ackTimeout(Duration timeout) {
    return with("ack-timeout", Long.toString(Deadline.millis(timeout, "ackTimeout")));
  }

  /** Bounds a subscription's unsettled deliveries. With 0, each is fetched when asked for. */
  public Source prefetch(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("prefetch is " + count + "; it must not be negative");
    }
    return new Source(headers, params, count);
  }

  /** Bounds the unsettled deliveries of one group. The default is 1. */
  public Source groupPrefetch(int count) {
    return with("group-prefetch", Integer.toString(count));
  }

  /** Keeps a topic's messages under this name while nobody is attached. */
  public Source durable(String name) {
    return with("name", name).with("durable", "true");
  }

  /** Splits a topic's messages between all who subscribe under this name. */
  public Source shared(String name) {
    return with("name", name).with("shared", "true");
  }

  /** Takes the whole queue for as long as the subscription lasts. */
  public Source exclusive() {
    return with("exclusive", "true");
  }

  /** Leaves out what this client itself publishes. */
  public Source noLocal() {
    return with("no-local", "true");
  }

  private Source with(String header, String value) {
    Map<String, String> changed = new LinkedHashMap<>(headers);
    changed.put(header, Objects.requireNonNull(value, header));
    return new Source(changed, params, prefetch);
  }

  Request toRequest(String command) {
    Request request = new Request(command);
    headers.forEach(request::header);
    params.forEach(request::param);
    return request;
  }

  int prefetchOr(int defaultValue) {
    return prefetch == UNSET ? defaultValue : prefetch;
  }

  /** Reports whether the server drops the subscription's messages when the connection ends. */
  boolean isNonDurable() {
    if (headers.containsKey("durable") || headers.containsKey("shared")) {
      return false;
    }
    for (String member : headers.get("destination").split(",")) {
      if (!member.strip().toLowerCase(Locale.ROOT).matches("topic://.*|(?!queue:)(\\w+://[^/]*)?/topics?/.*")) {
        return false;
      }
    }
    return true;
  }

  @Override
  public String toString() {
    return "Source" + headers;
  }
}
