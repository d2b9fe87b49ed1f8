package womp.jms;

import java.util.Map;
import javax.jms.Destination;
import javax.jms.InvalidDestinationException;
import javax.jms.InvalidSelectorException;
import javax.jms.JMSException;
import javax.jms.Topic;
import womp.internal.Request;

/** What a consumer or a browser asks the server for. */
final class ConsumerOptions {
  final Destination given;
  final NamedDestination destination;
  /** The selector, or null if there is none. */
  final String selector;
  final Request request;
  boolean noLocal;
  private String name;
  private boolean durable;
  private boolean shared;

  ConsumerOptions(String command, Destination given, String selector) throws JMSException {
    this.given = given;
    destination = NamedDestination.of(given);
    this.selector = selector == null || selector.isBlank() ? null : selector;
    request = new Request(command).header("destination", destination.wireName());
    try {
      request.header("selector", this.selector);
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new InvalidSelectorException(e.getMessage()), e);
    }
  }

  static ConsumerOptions subscribe(Destination destination, String selector) throws JMSException {
    return new ConsumerOptions("SUBSCRIBE", destination, selector);
  }

  ConsumerOptions noLocal(boolean on) {
    noLocal = on;
    request.flag("no-local", on && destination instanceof Topic);
    return this;
  }

  ConsumerOptions named(String subscription) throws JMSException {
    name = subscription;
    withName(request, name);
    return this;
  }

  ConsumerOptions durable(String subscription) throws JMSException {
    if (destination.isTemporary()) {
      throw new InvalidDestinationException("a temporary topic cannot have a durable subscription");
    }
    durable = true;
    request.flag("durable", true).flag("replace", true);
    return named(subscription);
  }

  ConsumerOptions shared() {
    shared = true;
    request.flag("shared", true);
    return this;
  }

  ConsumerOptions rule(String rule, Map<String, String> parameters) throws JMSException {
    try {
      request.header("rule", rule);
      parameters.forEach(request::param);
      return this;
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new JMSException(e.getMessage()), e);
    }
  }

  static Request withName(Request request, String name) throws InvalidDestinationException {
    if (name == null || name.isBlank()) {
      throw new InvalidDestinationException("a subscription's name must not be null or empty");
    }
    try {
      return request.header("name", name);
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new InvalidDestinationException(e.getMessage()), e);
    }
  }

  /**
   * Reports whether other consumers can take the same messages, which stay queued while this
   * consumer is away.
   */
  boolean hasCompetitors() {
    return (shared && durable) || !destination.wireName().contains(NamedDestination.TOPIC);
  }

  /** Reports whether the server drops the consumer's messages when the socket is lost. */
  boolean isNonDurable() {
    return !durable && !shared && !destination.wireName().contains(NamedDestination.QUEUE);
  }

  /**
   * Names the backlog that a message would be redelivered from. Returns null if each consumer has
   * its own copy.
   */
  String backlog() {
    if (name != null) {
      return (durable ? "subscription://" : "non-durable-subscription://") + name;
    }
    return hasCompetitors() ? destination.wireName() : null;
  }
}
