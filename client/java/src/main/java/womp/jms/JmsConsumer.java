package womp.jms;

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
import womp.internal.Feed;
import womp.internal.Reply;

/**
 * A consumer. Where others compete for its messages it prefetches only while it has a listener on a
 * started connection; otherwise each receive fetches, so that an idle consumer hoards nothing.
 */
final class JmsConsumer implements QueueReceiver, TopicSubscriber {
  private final JmsSession session;
  private final Interest interest;
  private final String backlog;
  private final Object adjusting = new Object();
  final Feed feed;
  private volatile MessageListener listener;
  private volatile boolean closed;

  JmsConsumer(JmsSession session, Interest interest) {
    this.session = session;
    this.interest = interest;
    backlog = interest.backlog();
    Feed.Owner owner =
        new Feed.Owner() {
          @Override
          public boolean isFlowing() {
            return session.isFlowing();
          }

          @Override
          public boolean accept(Reply delivery) {
            boolean fresh = session.ledger.consume(delivery, backlog);
            session.ledger.handedOver();
            return fresh;
          }

          @Override
          public void failed(WompException cause) {
            session.connection.report(Errors.of(cause));
          }
        };
    feed =
        new Feed(
            session.channel, interest.request, prefetch(), interest.isFleeting(), session.monitor, owner);
  }

  private int prefetch() {
    JmsConnection connection = session.connection;
    if (!interest.competes()) {
      return connection.prefetch;
    } else if (!connection.isStarted()) {
      return 0;
    }
    return listener == null ? connection.receivePrefetch : connection.prefetch;
  }

  /** Follows a start, a stop, or a change of listener. */
  void adjust() {
    synchronized (adjusting) {
      feed.setPrefetch(prefetch());
    }
  }

  /** Returns a delivery for the listener, noted as consumed, or null. Hold the session's monitor. */
  Reply pollForListener() {
    if (listener == null || !session.isFlowing()) {
      return null;
    }
    Reply delivery = feed.poll();
    while (delivery != null && !session.ledger.consume(delivery, backlog)) {
      delivery = feed.poll();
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
    adjust();
  }

  @Override
  public Message receive() throws JMSException {
    return take(Deadline.FOREVER_MILLIS);
  }

  @Override
  public Message receive(long timeoutMillis) throws JMSException {
    return take(timeoutMillis == 0 ? Deadline.FOREVER_MILLIS : Math.max(0, timeoutMillis));
  }

  @Override
  public Message receiveNoWait() throws JMSException {
    return take(0);
  }

  private Message take(long waitMillis) throws JMSException {
    checkOpen();
    if (listener != null) {
      throw new IllegalStateException("a consumer with a listener cannot also receive");
    }
    try {
      Reply delivery = feed.take(waitMillis);
      if (delivery == null) {
        return null;
      }
      session.ledger.flush();
      return MessageDecoder.decode(delivery, session.connection, session);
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
    return interest.selector;
  }

  @Override
  public Queue getQueue() throws JMSException {
    checkOpen();
    return interest.given instanceof Queue queue ? queue : null;
  }

  @Override
  public Topic getTopic() throws JMSException {
    checkOpen();
    return interest.given instanceof Topic topic ? topic : null;
  }

  @Override
  public boolean getNoLocal() throws JMSException {
    checkOpen();
    return interest.noLocal;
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
      feed.halt();
    }
    session.dispatcher.awaitIdle(this);
    closed = true;
    feed.close();
    session.forget(this);
  }
}
