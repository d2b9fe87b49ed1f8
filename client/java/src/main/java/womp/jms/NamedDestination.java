package womp.jms;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.Collectors;
import javax.jms.Destination;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.Queue;
import javax.jms.Topic;
import javax.naming.Reference;
import javax.naming.Referenceable;
import javax.naming.StringRefAddr;
import womp.internal.Xml;

/** What queues and topics share: a name, and its spelling on the wire. */
abstract class NamedDestination implements Destination, Serializable, Referenceable {
  static final String QUEUE = "queue://";
  static final String TOPIC = "topic://";
  static final String TEMPORARY_QUEUE = "temp-queue://";
  static final String TEMPORARY_TOPIC = "temp-topic://";
  static final String NAME = "name";

  private static final long serialVersionUID = 1;

  /** The name, without its own kind's prefix. */
  private final String name;
  private transient String wireName;

  NamedDestination(String name, String prefix) {
    if (name == null || name.isBlank()) {
      throw new IllegalArgumentException("a destination's name must not be null or empty");
    }
    Xml.escape(name, false, "the destination's name");
    this.name = name.startsWith(prefix) ? name.substring(prefix.length()) : name;
  }

  /** Returns the destination itself, or the one that another provider's object names. */
  static NamedDestination of(Destination destination) throws JMSException {
    try {
      if (destination instanceof NamedDestination own) {
        return own;
      } else if (destination instanceof Queue queue) {
        return new WompQueue(queue.getQueueName());
      } else if (destination instanceof Topic topic) {
        return new WompTopic(topic.getTopicName());
      }
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new InvalidDestinationException(e.getMessage()), e);
    }
    throw new InvalidDestinationException(destination + " is neither a queue nor a topic");
  }

  final String name() {
    return name;
  }

  /** Each member of a list is of this destination's kind, unless its prefix says otherwise. */
  final String wireName() {
    String known = wireName;
    if (known == null) {
      int options = name.contains("?") ? DestinationOptions.start(name) : name.length();
      String members = name.substring(0, options);
      known =
          members.contains(",")
              ? Arrays.stream(members.split(",", -1)).map(this::qualify).collect(Collectors.joining(","))
              : qualify(members);
      known += name.substring(options);
      wireName = known;
    }
    return known;
  }

  private String qualify(String member) {
    String bare = member.strip();
    boolean prefixed =
        bare.startsWith(QUEUE)
            || bare.startsWith(TOPIC)
            || bare.startsWith(TEMPORARY_QUEUE)
            || bare.startsWith(TEMPORARY_TOPIC);
    return prefixed ? bare : (this instanceof Queue ? QUEUE : TOPIC) + bare;
  }

  final boolean isTemporary() {
    return name.startsWith(TEMPORARY_QUEUE) || name.startsWith(TEMPORARY_TOPIC);
  }

  @Override
  public Reference getReference() {
    Class<?> type = this instanceof Queue ? WompQueue.class : WompTopic.class;
    return new Reference(
        type.getName(), new StringRefAddr(NAME, name), WompObjectFactory.class.getName(), null);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof NamedDestination that && wireName().equals(that.wireName());
  }

  @Override
  public int hashCode() {
    return wireName().hashCode();
  }

  @Override
  public String toString() {
    return wireName();
  }
}
