package womp.jms;

import java.util.Map;
import javax.jms.Destination;
import javax.jms.InvalidDestinationException;
import javax.jms.InvalidSelectorException;
import javax.jms.JMSException;
import javax.jms.Topic;
import womp.internal.Request;

/** What a consumer or a browser asks the server for. */
final class Interest {
  final Destination given;
  final NamedDestination destination;
  /** Null when there is none. */
  final String selector;
  final Request request;
  boolean noLocal;
  private String name;
  private boolean durable;
  private boolean shared;

  Interest(String command, Destination given, String selector) throws JMSException {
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

  static Interest in(Destination destination, String selector) throws JMSException {
    return new Interest("SUBSCRIBE", destination, selector);
  }

  Interest noLocal(boolean on) {
    noLocal = on;
    request.flag("no-local", on && destination instanceof Topic);
    return this;
  }

  Interest named(String subscription) throws JMSException {
    name = subscription;
    withName(request, name);
    return this;
  }

  Interest durable(String subscription) throws JMSException {
    if (destination.isTemporary()) {
      throw new InvalidDestinationException("a temporary topic cannot have a durable subscription");
    }
    durable = true;
    request.flag("durable", true).flag("replace", true);
    return named(subscription);
  }

  Interest shared() {
    shared = true;
    request.flag("shared", true);
    return this;
  }

  Interest rule(String rule, Map<String, String> parameters) throws JMSException {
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

  /** Reports whether other consumers could take its messages, which wait while it is away. */
  boolean competes() {
    return (shared && durable) || !destination.wireName().contains(NamedDestination.TOPIC);
  }

  /** Reports whether its messages are all gone once the socket is. */
  boolean isFleeting() {
    return !durable && !shared && !destination.wireName().contains(NamedDestination.QUEUE);
  }

  /** Names the backlog that a message would come from again, or null if each has its own copy. */
  String backlog() {
    if (name != null) {
      return "subscription://" + name;
    }
    return competes() ? destination.wireName() : null;
  }
}
