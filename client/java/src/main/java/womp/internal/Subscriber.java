package womp.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import womp.WompException;

/**
 * A subscription that is restored on each new connection, and the prefetched deliveries that wait
 * for the application. With prefetch 0 nothing is prefetched, and each {@link #take} sends a GET.
 *
 * <p>The owner supplies the monitor that guards the state, so that one thread can wait on several
 * subscribers. No thread blocks on the network while it holds the monitor.
 */
public final class Subscriber {
  private static final long MAX_GET_MILLIS = 60_000;
  private static final long CLOCK_SKEW_MILLIS = 1_000;

  /**
   * The consumer that uses a subscriber. Its methods are called with the monitor held, and must not
   * block.
   */
  public interface Owner {
    /** Reports whether deliveries may be handed out now. */
    default boolean isDelivering() {
      return true;
    }

    /** Is called when the subscription has failed and will not be restored. */
    default void failed(WompException cause) {}
  }

  private final Channel channel;
  private final Request subscribe;
  private final boolean nonDurable;
  private final Object monitor;
  private final Owner owner;
  /** Serialises pause, resume, close and changes of prefetch, which wait for the network. */
  private final Object controlLock = new Object();

  private final Deque<Reply> prefetched = new ArrayDeque<>();
  private String id;
  private int prefetch;
  private Connection connection;
  private CompletableFuture<Reply> subscribed;
  private boolean established;
  /** How many requests {@link #queryServer} has sent, and how many of them have been answered. */
  private long queriesSent;
  private long queriesAnswered;
  private int waitingThreads;
  private boolean closed;
  private Reply failure;

  /**
   * Prepares a subscriber.
   *
   * @param subscribe the SUBSCRIBE, without its id, acknowledgement mode and prefetch
   * @param nonDurable whether the server drops the messages when the connection ends
   */
  public Subscriber(
      Channel channel, Request subscribe, int prefetch, boolean nonDurable, Object monitor, Owner owner) {
    this.channel = channel;
    this.subscribe = subscribe.header("ack", "client");
    this.prefetch = prefetch;
    this.nonDurable = nonDurable;
    this.monitor = monitor;
    this.owner = owner;
    id = "s" + channel.newId();
  }

  /** Subscribes, and waits for the server to agree. */
  public void open() throws WompException {
    Deadline deadline = channel.deadline();
    channel.subscribers.put(id, this);
    try {
      Reply reply;
      do {
        Connection current = channel.awaitConnection(deadline);
        synchronized (monitor) {
          attach(current);
        }
        reply = channel.await(current, subscribed, deadline);
      } while (reply.is(WompException.CONNECTION_LOST));
      reply.check();
    } catch (WompException e) {
      close();
      throw e;
    }
    synchronized (monitor) {
      established = true;
    }
    restore(channel.connection());
  }

  private void attach(Connection next) {
    connection = next;
    subscribed = next.add(subscribe.copy().header("subscription", id).header("prefetch", prefetch));
  }

  /** Subscribes on this connection, unless that has been done. */
  void restore(Connection next) {
    synchronized (monitor) {
      if (established && !closed && failure == null && connection != next && next.isOpen()) {
        attach(next);
        subscribed.thenAccept(reply -> restored(next, reply));
        next.flushSoon();
        monitor.notifyAll();
      }
    }
  }

  private void restored(Connection target, Reply reply) {
    synchronized (monitor) {
      if (connection == target && reply.is("in-use")) {
        // The server has not yet noticed that the old connection is dead, so try again later.
        connection = null;
      } else if (connection == target && reply.failed() && !reply.is(WompException.CONNECTION_LOST)) {
        fail(reply);
      }
    }
  }

  /** A subscriber that was cut off for being slow has missed messages, and must be told. */
  void connectionEnded(Reply cause) {
    synchronized (monitor) {
      boolean named = cause.subscription == null || cause.subscription.equals(id);
      if (nonDurable && named && cause.is("queue-full")) {
        fail(cause);
      }
    }
  }

  private void fail(Reply reason) {
    if (!closed && failure == null) {
      failure = reason;
      owner.failed(reason.exception());
      monitor.notifyAll();
    }
  }

  void wake() {
    synchronized (monitor) {
      monitor.notifyAll();
    }
  }

  void arrived(Reply delivery) {
    delivery.nonDurable = nonDurable;
    if (delivery.timeToLive > 0 && delivery.deadReason == null) {
      long now = System.currentTimeMillis();
      long expiry = delivery.timestamp + Math.min(delivery.timeToLive, Deadline.FOREVER_MILLIS);
      // The server has just found the message unexpired. If it seems long expired here, this
      // machine's clock is ahead.
      delivery.expiresAtMillis = now > expiry + CLOCK_SKEW_MILLIS ? now + delivery.timeToLive : expiry;
    }
    synchronized (monitor) {
      if (closed || (prefetch == 0 && (waitingThreads == 0 || !owner.isDelivering()))) {
        Settlement.requeueUnseen(delivery);
      } else {
        insert(delivery);
        monitor.notifyAll();
      }
    }
  }

  /**
   * Inserts a delivery ahead of prefetched deliveries of a lower priority, unless a group fixes the
   * order.
   */
  private void insert(Reply delivery) {
    if (delivery.group != null || prefetched.isEmpty() || prefetched.peekLast().priority >= delivery.priority) {
      prefetched.add(delivery);
      return;
    }
    Deque<Reply> overtaken = new ArrayDeque<>();
    while (!prefetched.isEmpty() && prefetched.peekLast().priority < delivery.priority) {
      overtaken.addFirst(prefetched.removeLast());
    }
    prefetched.add(delivery);
    prefetched.addAll(overtaken);
  }

  /**
   * Returns the next prefetched delivery that is neither expired nor revoked, or null. The caller
   * holds the monitor.
   */
  public Reply poll() {
    for (Reply next = closed ? null : prefetched.poll(); next != null; next = prefetched.poll()) {
      if (next.expiresAtMillis != 0 && System.currentTimeMillis() > next.expiresAtMillis) {
        Settlement.requeueUnseen(next); // the server expires the message as the queue's policy says
      } else if (!next.isRevoked()) {
        return next;
      }
    }
    return null;
  }

  /**
   * Waits for a delivery. Returns null if none comes, or if the subscriber is closed. Even the
   * shortest wait includes one round trip to the server, so that a message that is already queued
   * is found.
   */
  public Reply take(long waitMillis) throws WompException, InterruptedException {
    return take(waitMillis, delivery -> true);
  }

  /**
   * Waits for a delivery that the caller accepts.
   *
   * @param accept is called with the monitor held, and must settle a delivery that it refuses
   */
  public Reply take(long waitMillis, Predicate<Reply> accept) throws WompException, InterruptedException {
    Deadline waitEnd = Deadline.in(waitMillis);
    Deadline overdue = waitEnd.plus(channel.settings.timeoutMillis());
    synchronized (monitor) {
      waitingThreads++;
    }
    try {
      for (long query = 0; ; channel.flush()) {
        synchronized (monitor) {
          while (true) {
            Reply delivery = pollAccepted(accept);
            if (delivery != null || closed) {
              return delivery;
            }
            check();
            boolean late = waitEnd.passed();
            boolean mustQuery = late ? query == 0 : prefetch == 0;
            boolean queried = mustQuery && queryServer(waitEnd);
            if (queried) {
              query = queriesSent;
              break;
            } else if (late && (queriesAnswered >= query || overdue.passed())) {
              return null;
            }
            monitor.wait(Math.max(1, (late ? overdue : waitEnd).remainingMillis()));
          }
        }
      }
    } finally {
      synchronized (monitor) {
        waitingThreads--;
        if (waitingThreads == 0 && prefetch == 0) {
          drain().forEach(Settlement::requeueUnseen);
        }
      }
    }
  }

  /** Undoes a {@link #take}, so that the delivery comes next. The caller holds the monitor. */
  public void putBack(Reply delivery) {
    if (closed || prefetch == 0) {
      Settlement.requeueUnseen(delivery);
    } else {
      prefetched.addFirst(delivery);
    }
  }

  private Reply pollAccepted(Predicate<Reply> accept) {
    Reply delivery = owner.isDelivering() ? poll() : null;
    while (delivery != null && !accept.test(delivery)) {
      delivery = poll();
    }
    return delivery;
  }

  /** Throws if the subscriber or its channel has failed. */
  private void check() throws WompException {
    Reply reason = failure != null ? failure : channel.ended();
    if (reason != null) {
      throw reason.exception();
    }
  }

  /**
   * Asks the server for a message, and returns whether a request was added. With prefetch 0 the
   * request is a GET, unless a GET is waiting already. Otherwise it is a PING, whose reply comes
   * after every delivery that is in flight.
   */
  private boolean queryServer(Deadline waitEnd) {
    if (connection == null || !owner.isDelivering()) {
      return false;
    }
    boolean added =
        prefetch > 0
            ? connection.add(new Request("PING"), "", reply -> countAnswer())
            : queriesAnswered == queriesSent && fetch(waitEnd);
    queriesSent += added ? 1 : 0;
    return added;
  }

  private boolean fetch(Deadline waitEnd) {
    String subscriptionId = id;
    Request get = newRequest("GET").header("wait", Math.min(waitEnd.remainingMillis(), MAX_GET_MILLIS));
    return connection.addOutOfOrder(get, reply -> fetched(subscriptionId, waitEnd, reply));
  }

  private void fetched(String subscriptionId, Deadline waitEnd, Reply reply) {
    synchronized (monitor) {
      boolean current = connection == reply.connection && connection != null && subscriptionId.equals(id);
      if (reply.isDelivery()) {
        arrived(reply);
      } else if (reply.is("rule-failed")) { // only one message failed, so ask for the next
        boolean fetching = current && waitingThreads > 0 && fetch(waitEnd);
        if (fetching) {
          connection.flushSoon();
          return;
        }
      } else if (reply.failed() && current) {
        fail(reply);
      }
      countAnswer();
    }
  }

  private void countAnswer() {
    synchronized (monitor) {
      queriesAnswered++;
      monitor.notifyAll();
    }
  }

  private List<Reply> drain() {
    List<Reply> drained = prefetched.isEmpty() ? List.of() : new ArrayList<>(prefetched);
    prefetched.clear();
    return drained;
  }

  /**
   * Stops deliveries and requeues the prefetched messages, so that they come again in queue order.
   */
  public void pause() {
    synchronized (controlLock) {
      Connection target;
      List<Reply> unseen = new ArrayList<>();
      synchronized (monitor) {
        target = prefetch > 0 ? connection : null;
      }
      if (target != null) {
        channel.await(target, target.add(newRequest("STOP")), channel.deadline());
      }
      synchronized (monitor) {
        for (Iterator<Reply> deliveries = prefetched.iterator(); deliveries.hasNext(); ) {
          Reply delivery = deliveries.next();
          if (delivery.connection.isOpen()) {
            unseen.add(delivery);
            deliveries.remove();
          }
        }
      }
      try {
        Settlement.settleAll(channel, new Request("NACK").flag("unseen", true), unseen);
      } catch (WompException e) {
        Channel.LOG.log(System.Logger.Level.DEBUG, "the prefetched messages are requeued when the connection ends", e);
      }
    }
  }

  /** Undoes {@link #pause}. */
  public void resume() {
    synchronized (controlLock) {
      synchronized (monitor) {
        if (connection != null && prefetch > 0 && !closed) {
          connection.addQuiet(newRequest("START"));
        }
      }
      channel.flush();
    }
  }

  /**
   * Subscribes again with another prefetch. A non-durable subscriber must not do this, because it
   * would miss messages.
   */
  public void setPrefetch(int wanted) {
    synchronized (controlLock) {
      synchronized (monitor) {
        if (closed || wanted == prefetch) {
          return;
        }
      }
      pause();
      synchronized (monitor) {
        if (connection != null) {
          connection.addQuiet(newRequest("UNSUBSCRIBE").flag("keep", true));
        }
        channel.subscribers.remove(id);
        id = "s" + channel.newId();
        prefetch = wanted;
        connection = null;
        channel.subscribers.put(id, this);
        restore(channel.connection());
      }
      channel.flush();
    }
  }

  /** Makes {@link #take} return null from now on. The caller holds the monitor. */
  public void halt() {
    closed = true;
    monitor.notifyAll();
  }

  /** Unsubscribes. Deliveries that the application has taken can still be settled. */
  public void close() {
    synchronized (controlLock) {
      synchronized (monitor) {
        halt();
      }
      pause();
      Connection target;
      synchronized (monitor) {
        target = connection;
        connection = null;
      }
      if (target != null) {
        channel.await(target, target.add(newRequest("UNSUBSCRIBE").flag("keep", true)), channel.deadline());
      }
      channel.subscribers.remove(id);
    }
  }

  private Request newRequest(String command) {
    return new Request(command).header("subscription", id);
  }
}
