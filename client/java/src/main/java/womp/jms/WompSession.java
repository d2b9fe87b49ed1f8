package womp.jms;

import java.util.Map;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import javax.jms.Topic;

/** What WOMP offers beyond the JMS API. Every session of this provider can be cast to it. */
public interface WompSession extends Session {
  /**
   * The acknowledgement mode in which {@code Message.acknowledge} acknowledges that message alone.
   * It has the same value as in ActiveMQ.
   */
  int INDIVIDUAL_ACKNOWLEDGE = 4;

  /**
   * Joins the consumers that split a topic's messages under one name. The
   * subscription lasts while it has a consumer. The selector may be null.
   */
  MessageConsumer createSharedConsumer(Topic topic, String name, String selector)
      throws JMSException;

  /** Like {@link #createSharedConsumer}, but the subscription lasts until {@link #unsubscribe}. */
  MessageConsumer createSharedDurableConsumer(Topic topic, String name, String selector)
      throws JMSException;

  /**
   * Makes a consumer that gets each body as the server's stylesheet of that name transforms it. The
   * selector may be null.
   */
  MessageConsumer createRuleConsumer(
      Destination destination, String selector, String rule, Map<String, String> parameters)
      throws JMSException;
}
