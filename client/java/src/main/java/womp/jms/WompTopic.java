package womp.jms;

import javax.jms.Topic;

/** A topic, by its name. It can be serialised, and bound in a JNDI directory. */
public final class WompTopic extends NamedDestination implements Topic {
  private static final long serialVersionUID = 1;

  /** Names a topic, a wildcard, or a list of destinations separated by commas. */
  public WompTopic(String name) {
    super(name, TOPIC);
  }

  @Override
  public String getTopicName() {
    return name();
  }
}
