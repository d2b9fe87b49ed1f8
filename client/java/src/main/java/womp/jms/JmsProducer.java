package womp.jms;

import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.IllegalStateException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageFormatException;
import javax.jms.Queue;
import javax.jms.QueueSender;
import javax.jms.Topic;
import javax.jms.TopicPublisher;
import womp.WompException;
import womp.internal.Channel;
import womp.internal.Deadline;
import womp.internal.Reply;
import womp.internal.Request;

/** A producer. Every send waits for the server, which gives the message its id and timestamp. */
final class JmsProducer implements QueueSender, TopicPublisher {
  private final JmsSession session;
  /** The destination, or null if each send names its own. */
  private final Destination destination;
  private int deliveryMode = Message.DEFAULT_DELIVERY_MODE;
  private int priority = Message.DEFAULT_PRIORITY;
  private long timeToLive = Message.DEFAULT_TIME_TO_LIVE;
  private boolean disableMessageId;
  private boolean disableTimestamp;
  private volatile boolean closed;

  JmsProducer(JmsSession session, Destination destination) throws JMSException {
    if (destination != null) {
      NamedDestination.of(destination);
    }
    this.session = session;
    this.destination = destination;
  }

  @Override
  public void send(Message message, int mode, int priority, long timeToLive) throws JMSException {
    checkOpen();
    if (destination == null) {
      throw new UnsupportedOperationException("the producer has no destination, so send needs one");
    }
    transmit(destination, message, mode, priority, timeToLive);
  }

  @Override
  public void send(Destination to, Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    checkOpen();
    if (destination != null) {
      throw new UnsupportedOperationException("the producer sends only to " + destination);
    }
    transmit(to, message, mode, priority, timeToLive);
  }

  private void transmit(Destination to, Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    Request put = new Request("PUT").header("destination", NamedDestination.of(to).wireName());
    if (message == null) {
      throw new MessageFormatException("the message is null");
    }
    boolean persistent = checkMode(mode) == DeliveryMode.PERSISTENT;
    put.header("delivery-mode", persistent ? "PERSISTENT" : "NONPERSISTENT");
    if (checkPriority(priority) != Message.DEFAULT_PRIORITY) {
      put.header("priority", priority);
    }
    // Programs say "never" with Long.MAX_VALUE, which is more than a duration on the wire holds.
    long cappedTimeToLive = Math.min(checkTimeToLive(timeToLive), 10 * Deadline.FOREVER_MILLIS);
    if (cappedTimeToLive > 0) {
      put.header("time-to-live", cappedTimeToLive);
    }
    MessageEncoder.encode(message, put);

    Reply reply = sendAndConfirm(put, persistent);
    String id = reply == null ? null : reply.messageId;
    long timestamp = reply == null || reply.timestamp == 0 ? System.currentTimeMillis() : reply.timestamp;
    message.setJMSMessageID(id == null ? null : Mapping.ID_PREFIX + id);
    message.setJMSTimestamp(timestamp);
    message.setJMSExpiration(Mapping.expiration(timestamp, cappedTimeToLive));
    message.setJMSDeliveryMode(mode);
    message.setJMSPriority(priority);
    message.setJMSDestination(to);
  }

  /**
   * Sends the PUT and waits for the reply. Returns null if the socket was lost and JMS does not
   * allow the send to fail.
   */
  private Reply sendAndConfirm(Request put, boolean persistent) throws JMSException {
    try {
      if (session.acknowledger.isTransacted()) {
        return session.acknowledger.transaction().put(put);
      }
      // A sequence number costs a sync, so a non-persistent message has no number, and is sent at
      // most once.
      return persistent ? session.channel.put(put) : session.channel.call(put);
    } catch (WompException e) {
      if (e.code().equals(WompException.ROLLED_BACK)) {
        return null; // commit reports the rollback, which is where programs expect it
      } else if (e.code().equals(WompException.CONNECTION_LOST)) {
        Channel.LOG.log(
            System.Logger.Level.WARNING, "a non-persistent message may be lost: {0}", e.getMessage());
        return null;
      }
      throw Errors.of(e);
    }
  }

  private static int checkMode(int mode) throws JMSException {
    if (mode != DeliveryMode.PERSISTENT && mode != DeliveryMode.NON_PERSISTENT) {
      throw new JMSException("the delivery mode " + mode + " is not PERSISTENT or NON_PERSISTENT");
    }
    return mode;
  }

  private static int checkPriority(int priority) throws JMSException {
    if (priority < 0 || priority > 9) {
      throw new JMSException("the priority is " + priority + "; it must be 0 to 9");
    }
    return priority;
  }

  private static long checkTimeToLive(long millis) throws JMSException {
    if (millis < 0) {
      throw new JMSException("the time to live is " + millis + "; it must not be negative");
    }
    return millis;
  }

  private void checkOpen() throws JMSException {
    session.checkOpen();
    if (closed) {
      throw new IllegalStateException("the producer is closed");
    }
  }

  @Override
  public void close() {
    closed = true;
  }

  @Override
  public void send(Message message) throws JMSException {
    send(message, deliveryMode, priority, timeToLive);
  }

  @Override
  public void send(Destination to, Message message) throws JMSException {
    send(to, message, deliveryMode, priority, timeToLive);
  }

  @Override
  public void send(Queue to, Message message) throws JMSException {
    send((Destination) to, message);
  }

  @Override
  public void send(Queue to, Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    send((Destination) to, message, mode, priority, timeToLive);
  }

  @Override
  public void publish(Message message) throws JMSException {
    send(message);
  }

  @Override
  public void publish(Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    send(message, mode, priority, timeToLive);
  }

  @Override
  public void publish(Topic to, Message message) throws JMSException {
    send(to, message);
  }

  @Override
  public void publish(Topic to, Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    send(to, message, mode, priority, timeToLive);
  }

  @Override
  public Destination getDestination() throws JMSException {
    checkOpen();
    return destination;
  }

  @Override
  public Queue getQueue() throws JMSException {
    return getDestination() instanceof Queue queue ? queue : null;
  }

  @Override
  public Topic getTopic() throws JMSException {
    return getDestination() instanceof Topic topic ? topic : null;
  }

  @Override
  public int getDeliveryMode() throws JMSException {
    checkOpen();
    return deliveryMode;
  }

  @Override
  public void setDeliveryMode(int value) throws JMSException {
    checkOpen();
    deliveryMode = checkMode(value);
  }

  @Override
  public int getPriority() throws JMSException {
    checkOpen();
    return priority;
  }

  @Override
  public void setPriority(int value) throws JMSException {
    checkOpen();
    priority = checkPriority(value);
  }

  @Override
  public long getTimeToLive() throws JMSException {
    checkOpen();
    return timeToLive;
  }

  @Override
  public void setTimeToLive(long value) throws JMSException {
    checkOpen();
    timeToLive = checkTimeToLive(value);
  }

  @Override
  public boolean getDisableMessageID() throws JMSException {
    checkOpen();
    return disableMessageId;
  }

  @Override
  public void setDisableMessageID(boolean value) throws JMSException {
    checkOpen();
    disableMessageId = value;
  }

  @Override
  public boolean getDisableMessageTimestamp() throws JMSException {
    checkOpen();
    return disableTimestamp;
  }

  @Override
  public void setDisableMessageTimestamp(boolean value) throws JMSException {
    checkOpen();
    disableTimestamp = value;
  }
}
