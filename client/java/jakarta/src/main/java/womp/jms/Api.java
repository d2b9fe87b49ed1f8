package womp.jms;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;

/** What is particular to Jakarta Messaging 3.1. The JMS 1.1 driver has its own class of this name. */
final class Api {
  static final int MAJOR_VERSION = 3;
  static final int MINOR_VERSION = 1;
  static final boolean DURABLE_NEEDS_CLIENT_ID = true;
  static final boolean LISTENER_MAY_STOP_ITSELF = false;

  private Api() {}

  static JmsProducer newProducer(JmsSession session, Destination destination) throws JMSException {
    return new AsyncProducer(session, destination);
  }

  static void setDeliveryTime(Message message, long time) throws JMSException {
    message.setJMSDeliveryTime(time);
  }
}
