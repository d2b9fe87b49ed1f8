package womp.jms;

import java.util.function.Predicate;
import javax.jms.IllegalStateException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageListener;
import javax.jms.Queue;
import javax.jms.QueueReceiver;
import javax.jms.Topic;
import javax.jms.TopicSubscriber;
import womp.WompException;
import womp.internal.Deadline;
import womp.internal.Reply;
import womp.internal.Subscriber;

/**
 * A consumer. If other consumers compete for its messages, it prefetches only while it has a
 * listener on a started connection. Otherwise each receive fetches one message, so that an idle
 * consumer keeps no messages from the others.
 */
final class JmsConsumer implements QueueReceiver, TopicSubscriber {
  private final JmsSession session;
  private final ConsumerOptions options;
  private final String backlog;
  private final Object prefetchLock = new Object();
  final Subscriber subscriber;
  private volatile MessageListener listener;
  private volatile boolean closed;

  JmsConsumer(JmsSession session, ConsumerOptions options) {
    this.session = session;
    this.options = options;
    backlog = options.backlog();
    Subscriber.Owner owner =
        new Subscriber.Owner() {
          @Override
          public boolean isDelivering() {
            return session.isDelivering();
          }

          @Override
          public void failed(WompException cause) {
            session.connection.report(Errors.of(cause));
          }
        };
    subscriber =
        new Subscriber(
            session.channel, options.request, prefetch(), options.isNonDurable(), session.monitor, owner);
  }

  private int prefetch() {
    JmsConnection connection = session.connection;
    int forListener = DestinationOptions.prefetch(options.destination, 1, connection.prefetch);
    // A change of prefetch subscribes again, which would cost an exclusive consumer its queue.
    if (!options.hasCompetitors() || DestinationOptions.isExclusive(options.destination)) {
      return forListener;
    } else if (!connection.isStarted()) {
      return 0;
    }
    return listener == null
        ? DestinationOptions.prefetch(options.destination, 0, connection.receivePrefetch)
        : forListener;
  }

  /** Updates the prefetch after a start, a stop, or a change of listener. */
  void updatePrefetch() {
    synchronized (prefetchLock) {
      subscriber.setPrefetch(prefetch());
    }
  }

  /**
   * Returns a delivery for the listener, noted as consumed, or null. The caller holds the session's
   * monitor.
   */
  Reply pollForListener() {
    if (listener == null || !session.isDelivering()) {
      return null;
    }
    Reply delivery = subscriber.poll();
    while (delivery != null && !session.acknowledger.consume(delivery, backlog)) {
      delivery = subscriber.poll();
    }
    return delivery;
  }

  MessageListener listener() {
    return listener;
  }

  @Override
  public MessageListener getMessageListener() throws JMSException {
    checkOpen();
    return listener;
  }

  @Override
  public void setMessageListener(MessageListener next) throws JMSException {
    checkOpen();
    synchronized (session.monitor) {
      listener = next;
      session.monitor.notifyAll();
    }
    if (next != null) {
      session.dispatcher.start();
    }
    updatePrefetch();
  }

  @Override
  public Message receive() throws JMSException {
    return receive(0);
  }

  @Override
  public Message receive(long timeoutMillis) throws JMSException {
    return receiveWithin(waitOf(timeoutMillis));
  }

  @Override
  public Message receiveNoWait() throws JMSException {
    return receiveWithin(0);
  }

  /** Converts a timeout of JMS, where 0 stands for no limit. */
  static long waitOf(long timeoutMillis) {
    return timeoutMillis == 0 ? Deadline.FOREVER_MILLIS : Math.max(0, timeoutMillis);
  }

  private Message receiveWithin(long waitMillis) throws JMSException {
    Reply delivery = take(waitMillis, this::consume);
    if (delivery == null) {
      return null;
    }
    session.acknowledger.flush();
    return MessageDecoder.decode(delivery, session.connection, session);
  }

  /**
   * Receives a message's body. If the body is not of that type and the session acknowledges
   * automatically, the message is not consumed, and the next receive gets it.
   */
  <T> T receiveBody(Class<T> type, long waitMillis) throws JMSException {
    Deadline waitEnd = Deadline.in(waitMillis);
    while (true) {
      Reply delivery = take(waitEnd.remainingMillis(), unread -> true);
      if (delivery == null) {
        return null;
      }
      T body;
      try {
        body = MessageDecoder.decode(delivery, session.connection, session).requireBody(type);
      } catch (JMSException | RuntimeException | Error e) {
        consumeOrPutBack(delivery, !session.acknowledger.isAutomatic());
        throw e;
      }
      boolean consumed = consumeOrPutBack(delivery, true);
      if (consumed) {
        return body;
      }
    }
  }

  private boolean consumeOrPutBack(Reply delivery, boolean wanted) {
    boolean consumed = false;
    synchronized (session.monitor) {
      if (wanted && session.isDelivering()) {
        consumed = consume(delivery);
      } else {
        subscriber.putBack(delivery);
      }
    }
    session.acknowledger.flush();
    return consumed;
  }

  /** Notes a delivery as received, and returns false for a duplicate. The caller holds the session's monitor. */
  private boolean consume(Reply delivery) {
    boolean fresh = session.acknowledger.consume(delivery, backlog);
    session.acknowledger.afterDelivery();
    return fresh;
  }

  private Reply take(long waitMillis, Predicate<Reply> accept) throws JMSException {
    checkOpen();
    if (listener != null) {
      throw new IllegalStateException("a consumer with a listener cannot also receive");
    }
    try {
      return subscriber.take(waitMillis, accept);
    } catch (WompException e) {
      throw Errors.of(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Errors.caused(new JMSException("the thread was interrupted while it received"), e);
    }
  }

  @Override
  public String getMessageSelector() throws JMSException {
    checkOpen();
    return options.selector;
  }

  @Override
  public Queue getQueue() throws JMSException {
    checkOpen();
    return options.given instanceof Queue queue ? queue : null;
  }

  @Override
  public Topic getTopic() throws JMSException {
    checkOpen();
    return options.given instanceof Topic topic ? topic : null;
  }

  @Override
  public boolean getNoLocal() throws JMSException {
    checkOpen();
    return options.noLocal;
  }

  private void checkOpen() throws JMSException {
    session.checkOpen();
    if (closed) {
      throw new IllegalStateException("the consumer is closed");
    }
  }

  @Override
  public void close() {
    synchronized (session.monitor) {
      subscriber.halt();
    }
    session.dispatcher.awaitIdle(this);
    closed = true;
    subscriber.close();
    session.forget(this);
  }
}
