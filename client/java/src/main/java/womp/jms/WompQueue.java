package womp.jms;

import javax.jms.Queue;

/** A queue, by its name. It can be serialised, and bound in a JNDI directory. */
public final class WompQueue extends NamedDestination implements Queue {
  private static final long serialVersionUID = 1;

  /** Names a queue, a wildcard, or a list of destinations separated by commas. */
  public WompQueue(String name) {
    super(name, QUEUE);
  }

  @Override
  public String getQueueName() {
    return name();
  }
}
