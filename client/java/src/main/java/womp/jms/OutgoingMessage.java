package womp.jms;

import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageFormatException;
import womp.internal.Deadline;
import womp.internal.Reply;
import womp.internal.Request;

/** One send of a message: the PUT that carries it, and the headers that the send gives it. */
final class OutgoingMessage {
  /** Programs say "never" with Long.MAX_VALUE, which is more than a duration on the wire holds. */
  private static final long MAX_DURATION_MILLIS = 10 * Deadline.FOREVER_MILLIS;

  final Message message;
  final Request put;
  private final Destination destination;
  private final int deliveryMode;
  private final int priority;
  private final long timeToLive;
  private final long delay;

  OutgoingMessage(Destination destination, Message message, int deliveryMode, int priority, long timeToLive, long delay)
      throws JMSException {
    put = new Request("PUT").header("destination", NamedDestination.of(destination).wireName());
    if (message == null) {
      throw new MessageFormatException("the message is null");
    }
    this.message = message;
    this.destination = destination;
    this.deliveryMode = deliveryMode;
    this.priority = priority;
    this.timeToLive = Math.min(timeToLive, MAX_DURATION_MILLIS);
    // The message's own delay is the more specific one, and the encoder writes it.
    this.delay = delay > 0 && message.getObjectProperty(Mapping.DELAY) == null ? Math.min(delay, MAX_DURATION_MILLIS) : 0;
    encode();
  }

  private void encode() throws JMSException {
    put.header("delivery-mode", isPersistent() ? "PERSISTENT" : "NONPERSISTENT");
    if (priority != Message.DEFAULT_PRIORITY) {
      put.header("priority", priority);
    }
    if (timeToLive > 0) {
      put.header("time-to-live", timeToLive);
    }
    if (delay > 0) {
      put.header("delay", delay);
    }
    MessageEncoder.encode(message, put);
  }

  boolean isPersistent() {
    return deliveryMode == DeliveryMode.PERSISTENT;
  }

  /** Sets the headers of the message that was sent. The reply is null if the socket was lost. */
  void setHeaders(Reply reply) throws JMSException {
    String id = reply == null ? null : reply.messageId;
    long timestamp = reply == null || reply.timestamp == 0 ? System.currentTimeMillis() : reply.timestamp;
    message.setJMSMessageID(id == null ? null : Mapping.ID_PREFIX + id);
    message.setJMSTimestamp(timestamp);
    message.setJMSExpiration(Mapping.expiration(timestamp, timeToLive));
    message.setJMSDeliveryMode(deliveryMode);
    message.setJMSPriority(priority);
    message.setJMSDestination(destination);
    Api.setDeliveryTime(message, timestamp + delay);
  }
}
