package womp.jms;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.jms.IllegalStateException;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;
import womp.WompException;
import womp.internal.Request;

/** A connection's temporary destinations. Their JMS names keep the wire's prefix. */
final class Temporaries {
  private final JmsConnection connection;
  private final Set<String> owned = ConcurrentHashMap.newKeySet();

  Temporaries(JmsConnection connection) {
    this.connection = connection;
  }

  NamedDestination create(String prefix) throws JMSException {
    try {
      Request create = new Request("CREATE").header("destination", prefix);
      String name = connection.channel().callIdempotent(create).destination;
      owned.add(name);
      return destination(name);
    } catch (WompException e) {
      throw Errors.of(e);
    }
  }

  /** Returns the object for a name that the server wrote, or null for null. */
  NamedDestination destination(String wireName) {
    if (wireName == null) {
      return null;
    } else if (wireName.startsWith(NamedDestination.TEMPORARY_QUEUE)) {
      return new Queue(wireName, this);
    } else if (wireName.startsWith(NamedDestination.TEMPORARY_TOPIC)) {
      return new Topic(wireName, this);
    }
    return wireName.startsWith(NamedDestination.TOPIC)
        ? new WompTopic(wireName)
        : new WompQueue(wireName);
  }

  void checkMayReceive(NamedDestination destination) throws InvalidDestinationException {
    if (destination.isTemporary() && !owned.contains(destination.name())) {
      throw new InvalidDestinationException(
          destination + " is deleted, or belongs to another connection");
    }
  }

  private void delete(String name) throws JMSException {
    connection.checkOpen();
    if (!owned.contains(name)) {
      throw new IllegalStateException(name + " is deleted, or belongs to another connection");
    }
    try {
      connection
          .channel()
          .callIdempotent(new Request("DEL").header("destination", name).flag("remove", true));
    } catch (WompException e) {
      if (!e.code().equals("not-found")) { // not-found means that a lost socket deleted the destination
        throw Errors.of(e);
      }
    }
    owned.remove(name);
  }

  private abstract static class Temporary extends NamedDestination {
    private static final long serialVersionUID = 1;

    private final transient Temporaries owner;

    Temporary(String name, Temporaries owner) {
      super(name, "");
      this.owner = owner;
    }

    public void delete() throws JMSException {
      if (owner == null) {
        throw new IllegalStateException("a copy of " + this + " cannot delete it");
      }
      owner.delete(name());
    }
  }

  private static final class Queue extends Temporary implements TemporaryQueue {
    private static final long serialVersionUID = 1;

    Queue(String name, Temporaries owner) {
      super(name, owner);
    }

    @Override
    public String getQueueName() {
      return name();
    }
  }

  private static final class Topic extends Temporary implements TemporaryTopic {
    private static final long serialVersionUID = 1;

    Topic(String name, Temporaries owner) {
      super(name, owner);
    }

    @Override
    public String getTopicName() {
      return name();
    }
  }
}
