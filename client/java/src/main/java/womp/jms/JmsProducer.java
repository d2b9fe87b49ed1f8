package womp.jms;

import javax.jms.DeliveryMode;
import javax.jms.Destination;
import javax.jms.IllegalStateException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.Queue;
import javax.jms.QueueSender;
import javax.jms.Topic;
import javax.jms.TopicPublisher;
import womp.WompException;
import womp.internal.Channel;
import womp.internal.Reply;
import womp.internal.Transaction;

/**
 * A producer whose sends wait for the server, which gives each message its id and timestamp. The
 * class is abstract because Jakarta Messaging adds asynchronous sends.
 */
abstract class JmsProducer implements QueueSender, TopicPublisher {
  final JmsSession session;
  /** The destination, or null if each send names its own. */
  private final Destination destination;
  private int deliveryMode = Message.DEFAULT_DELIVERY_MODE;
  private int priority = Message.DEFAULT_PRIORITY;
  private long timeToLive = Message.DEFAULT_TIME_TO_LIVE;
  private long deliveryDelay;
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
    sendAndWait(encode(ownDestination(), message, mode, priority, timeToLive));
  }

  @Override
  public void send(Destination to, Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    checkHasNoDestination();
    sendAndWait(encode(to, message, mode, priority, timeToLive));
  }

  final Destination ownDestination() throws JMSException {
    checkOpen();
    if (destination == null) {
      throw new UnsupportedOperationException("the producer has no destination, so send needs one");
    }
    return destination;
  }

  final void checkHasNoDestination() throws JMSException {
    checkOpen();
    if (destination != null) {
      throw new UnsupportedOperationException("the producer sends only to " + destination);
    }
  }

  final OutgoingMessage encode(Destination to, Message message, int mode, int priority, long timeToLive)
      throws JMSException {
    return new OutgoingMessage(
        to, message, checkMode(mode), checkPriority(priority), checkDuration(timeToLive, "time to live"), deliveryDelay);
  }

  private void sendAndWait(OutgoingMessage outgoing) throws JMSException {
    outgoing.setHeaders(sendAndConfirm(outgoing));
  }

  /**
   * Sends the PUT and waits for the reply. Returns null if the socket was lost and JMS does not
   * allow the send to fail.
   */
  final Reply sendAndConfirm(OutgoingMessage outgoing) throws JMSException {
    try {
      Transaction transaction = session.acknowledger.transaction();
      if (transaction != null) {
        return transaction.put(outgoing.put);
      }
      // A sequence number costs a sync, so a non-persistent message has no number and is sent at
      // most once, unless it must stay behind asynchronous sends.
      boolean numbered = outgoing.isPersistent() || !session.completions.isEmpty();
      return numbered ? session.channel.put(outgoing.put) : session.channel.call(outgoing.put);
    } catch (WompException e) {
      if (e.code().equals(WompException.ROLLED_BACK) && session.acknowledger.isTransacted()) {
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

  private static long checkDuration(long millis, String what) throws JMSException {
    if (millis < 0) {
      throw new JMSException("the " + what + " is " + millis + "; it must not be negative");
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
  public void close() throws JMSException {
    session.completions.await("close");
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
    timeToLive = checkDuration(value, "time to live");
  }

  public long getDeliveryDelay() throws JMSException {
    checkOpen();
    return deliveryDelay;
  }

  public void setDeliveryDelay(long value) throws JMSException {
    checkOpen();
    deliveryDelay = checkDuration(value, "delivery delay");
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
