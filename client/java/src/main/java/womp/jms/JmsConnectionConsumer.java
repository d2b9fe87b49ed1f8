package womp.jms;

import java.util.ArrayList;
import java.util.List;
import javax.jms.ConnectionConsumer;
import javax.jms.IllegalStateException;
import javax.jms.JMSException;
import javax.jms.ServerSession;
import javax.jms.ServerSessionPool;
import womp.WompException;
import womp.internal.Deadline;
import womp.internal.Reply;
import womp.internal.Settlement;
import womp.internal.Subscriber;

/** Loads messages into the sessions of an application server's pool. */
final class JmsConnectionConsumer implements ConnectionConsumer {
  private final JmsConnection connection;
  private final ServerSessionPool pool;
  private final int maxMessages;
  private final String backlog;
  private final Object monitor = new Object();
  private final Subscriber subscriber;
  private volatile boolean closed;

  JmsConnectionConsumer(
      JmsConnection connection, ConsumerOptions options, ServerSessionPool pool, int maxMessages)
      throws JMSException {
    if (pool == null) {
      throw new JMSException("a connection consumer needs a ServerSessionPool");
    }
    connection.temporaries.checkMayReceive(options.destination);
    this.connection = connection;
    this.pool = pool;
    this.maxMessages = maxMessages;
    backlog = options.backlog();
    Subscriber.Owner owner =
        new Subscriber.Owner() {
          @Override
          public boolean isDelivering() {
            return connection.isStarted();
          }

          @Override
          public void failed(WompException cause) {
            connection.report(Errors.of(cause));
          }
        };
    int prefetch = DestinationOptions.prefetch(options.destination, 1, connection.prefetch);
    subscriber =
        new Subscriber(connection.channel(), options.request, prefetch, options.isNonDurable(), monitor, owner);
  }

  void start() throws JMSException {
    try {
      subscriber.open();
    } catch (WompException e) {
      throw Errors.of(e);
    }
    Thread thread = new Thread(this::run, "womp-jms-connection-consumer");
    thread.setDaemon(false);
    thread.start();
  }

  private void run() {
    try {
      for (List<Reply> batch = nextBatch(); !batch.isEmpty(); batch = nextBatch()) {
        dispatch(batch);
      }
    } catch (WompException | InterruptedException e) {
      return; // the connection or the subscriber has reported its own failure
    } catch (JMSException e) {
      if (!closed) {
        connection.report(e);
      }
    } finally {
      close();
    }
  }

  private List<Reply> nextBatch() throws WompException, InterruptedException {
    List<Reply> batch = new ArrayList<>();
    for (Reply next = subscriber.take(Deadline.FOREVER_MILLIS); next != null; ) {
      batch.add(next);
      synchronized (monitor) {
        next = batch.size() < maxMessages ? subscriber.poll() : null;
      }
    }
    return batch;
  }

  private void dispatch(List<Reply> batch) throws JMSException {
    try {
      ServerSession server = pool.getServerSession();
      if (!(server.getSession() instanceof JmsSession session) || session.connection != connection) {
        throw new JMSException("the pool's sessions must come from the consumer's own connection");
      }
      batch.forEach(delivery -> session.load(delivery, backlog));
      batch.clear();
      server.start();
    } finally {
      batch.forEach(Settlement::requeueUnseen);
    }
  }

  void wake() {
    synchronized (monitor) {
      monitor.notifyAll();
    }
  }

  @Override
  public ServerSessionPool getServerSessionPool() throws JMSException {
    if (closed) {
      throw new IllegalStateException("the connection consumer is closed");
    }
    return pool;
  }

  @Override
  public void close() {
    closed = true;
    subscriber.close();
    connection.forget(this);
  }
}
