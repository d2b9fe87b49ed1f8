package womp.jms;

import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;

/** What is particular to JMS 1.1. The Jakarta driver has its own class of this name. */
final class Api {
  static final int MAJOR_VERSION = 1;
  static final int MINOR_VERSION = 1;
  static final boolean DURABLE_NEEDS_CLIENT_ID = false;
  static final boolean LISTENER_MAY_STOP_ITSELF = true;

  private Api() {}

  static JmsProducer newProducer(JmsSession session, Destination destination) throws JMSException {
    return new JmsProducer(session, destination) {};
  }

  /** Does nothing, because a message of JMS 1.1 has no delivery time. */
  static void setDeliveryTime(Message message, long time) throws JMSException {}
}
