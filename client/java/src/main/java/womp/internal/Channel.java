package womp.internal;

import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;

import java.net.ProtocolException;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import womp.WompException;

/**
 * The client's access to the broker, which outlives any one {@link Connection}. A maintenance
 * thread sends heartbeats, flushes for threads that must not block, and replaces a lost connection.
 * It then restores the subscriptions and resends the unconfirmed PUTs.
 */
public final class Channel {
  public static final System.Logger LOG = System.getLogger("womp");

  private static final long TICK_MILLIS = 500;
  private static final long MAX_PAUSE_MILLIS = 400;

  final Settings settings;
  final Map<String, Subscriber> subscribers = new ConcurrentHashMap<>();
  final PendingRequests pendingRequests = new PendingRequests(this);
  /** Producer ids for commits, which the current server knows. */
  final Queue<Transaction.Committer> committers = new ConcurrentLinkedQueue<>();

  private final Sequencer sequencer = new Sequencer();
  private final AtomicLong lastId = new AtomicLong();
  private final Consumer<WompException> onFailure;
  private final Dialer dialer;
  private final Thread maintenanceThread = new Thread(this::maintain, "womp-maintenance");
  private volatile Connection connection;
  private volatile Reply ended;
  private volatile boolean reconnectionLimited;

  private Channel(Settings settings, Consumer<WompException> onFailure) {
    this.settings = settings;
    this.onFailure = onFailure;
    dialer =
        new Dialer(
            settings,
            new Connection.Owner() {
              @Override
              public void delivered(Reply delivery) {
                route(delivery);
              }

              @Override
              public void wakeUp() {
                LockSupport.unpark(maintenanceThread);
              }

              @Override
              public boolean expectsDeliveries() {
                return !subscribers.isEmpty() || !pendingRequests.isEmpty();
              }
            });
  }

  /**
   * Connects. It waits for a cluster's election to end, but waits for an absent server only as long
   * as the settings say.
   *
   * @param onFailure is called once if the channel gives up reconnecting; it must not block
   */
  public static Channel open(Settings settings, Consumer<WompException> onFailure)
      throws WompException {
    Channel channel = new Channel(settings, onFailure);
    Deadline electionEnd = channel.deadline();
    Deadline startupEnd = Deadline.in(settings.startupMillis());
    for (int attempt = 1; channel.connection == null; attempt++) {
      try {
        channel.attach(channel.dialer.dial());
      } catch (WompException e) {
        boolean electing = e.code().equals("not-leader") && !electionEnd.passed();
        boolean wrongPort = e.getCause() instanceof ProtocolException;
        boolean absent = e.code().equals(WompException.CONNECTION_LOST) && !wrongPort && !startupEnd.passed();
        if (!(electing || absent) || Thread.currentThread().isInterrupted()) {
          throw e;
        } else if (absent && attempt == 1) {
          LOG.log(WARNING, "{0}; trying again", e.getMessage());
        }
        channel.backOff(attempt);
      }
    }
    channel.maintenanceThread.setDaemon(true);
    channel.maintenanceThread.start();
    return channel;
  }

  /** Sends a PUT exactly once, and waits until it is confirmed. */
  public Reply put(Request request) throws WompException {
    Sequencer.Put put = new Sequencer.Put(request, deadline(), reply -> {});
    sequencer.submit(put);
    connection.flushAndRead(put.reply, put.deadline);
    return outcome(put).check();
  }

  /** Sends a PUT exactly once. The outcome is reported under a lock, and must not block. */
  public void putPipelined(Request request, Consumer<Reply> outcome) {
    Sequencer.Put put = new Sequencer.Put(request, deadline(), outcome);
    sequencer.submit(put);
    connection.flushSoon();
  }

  /** Waits until every PUT so far has an outcome. */
  public void awaitPuts() {
    flush();
    sequencer.unconfirmed().forEach(this::outcome);
  }

  private Reply outcome(Sequencer.Put put) {
    if (put.deadline.await(put.reply) == null) {
      sequencer.abandon(put);
    }
    return put.reply.join();
  }

  /** Sends a request at most once. */
  public Reply call(Request request) throws WompException {
    return exchange(request, deadline()).check();
  }

  /** Sends a request that does no harm if it is repeated after a lost connection. */
  public Reply callIdempotent(Request request) throws WompException {
    return exchangeIdempotent(request).check();
  }

  /** Sends a request at most once, and returns any failure as a reply. */
  Reply exchange(Request request, Deadline deadline) {
    try {
      Connection current = awaitConnection(deadline);
      return await(current, current.add(request), deadline);
    } catch (WompException e) {
      return Reply.error(e);
    }
  }

  Reply exchangeIdempotent(Request request) {
    Deadline deadline = deadline();
    Reply reply = exchange(request, deadline);
    while (reply.is(WompException.CONNECTION_LOST)) {
      reply = exchange(request, deadline);
    }
    return reply;
  }

  /** Runs a GET that may wait; returns null if no message came. */
  public Reply get(Request get, long waitMillis) throws WompException, InterruptedException {
    Deadline waitEnd = Deadline.in(waitMillis);
    Deadline deadline = waitEnd.plus(settings.timeoutMillis());
    while (true) {
      Connection current = awaitConnection(deadline());
      CompletableFuture<Reply> answer = new CompletableFuture<>();
      Consumer<Reply> onReply =
          reply -> {
            boolean awaited = answer.complete(reply);
            if (!awaited && reply.isDelivery()) {
              Settlement.requeueUnseen(reply);
            }
          };
      boolean added = current.addOutOfOrder(get.copy().header("wait", waitEnd.remainingMillis()), onReply);
      if (!added) {
        continue;
      }
      current.flush();
      try {
        deadline.awaitInterruptibly(answer);
      } catch (InterruptedException e) {
        boolean cancelled = answer.complete(unanswered());
        if (cancelled) {
          throw e;
        }
        Thread.currentThread().interrupt();
      }
      answer.complete(unanswered());
      Reply reply = answer.join();
      if (!reply.is(WompException.CONNECTION_LOST)) {
        return reply.check().isDelivery() ? reply : null;
      }
    }
  }

  /** Sends a PUT with a reply address, and waits for the answer to it. */
  public Reply request(Request put, String correlationId, long waitMillis)
      throws WompException, InterruptedException {
    return pendingRequests.send(put, correlationId, Deadline.in(waitMillis));
  }

  /** Writes what has been added to the connection. */
  public void flush() {
    connection.flush();
  }

  /** Makes the maintenance thread write the requests that were added to the connection. */
  public void flushSoon() {
    connection.flushSoon();
  }

  Connection connection() {
    return connection;
  }

  /** Returns why the channel is closed or has given up, or null. */
  Reply ended() {
    return ended;
  }

  String newId() {
    return Long.toString(lastId.incrementAndGet());
  }

  Deadline deadline() {
    return Deadline.in(settings.timeoutMillis());
  }

  /** Flushes and waits. A time-out is returned like any other failure. */
  Reply await(Connection target, CompletableFuture<Reply> answer, Deadline deadline) {
    target.flushAndRead(answer, deadline);
    Reply reply = deadline.await(answer);
    return reply == null ? unanswered() : reply;
  }

  private Reply unanswered() {
    return Reply.error(
        WompException.TIMEOUT, "the server did not answer in " + settings.timeoutMillis() + " ms");
  }

  Connection awaitConnection(Deadline deadline) throws WompException {
    Connection current = connection;
    if (current.isOpen() && ended == null) {
      return current;
    }
    boolean interrupted = false;
    try {
      synchronized (this) {
        while (ended == null && !connection.isOpen() && !deadline.passed()) {
          interrupted |= deadline.waitOn(this);
        }
        if (ended != null) {
          throw ended.exception();
        } else if (deadline.passed() && !connection.isOpen()) {
          throw new WompException(
              WompException.TIMEOUT, connection.lost().errorText + "; no server has answered since");
        }
        return connection;
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void route(Reply delivery) {
    Subscriber subscriber = delivery.subscription == null ? null : subscribers.get(delivery.subscription);
    if (subscriber != null) {
      subscriber.arrived(delivery);
    } else if (delivery.isDelivery()) {
      Settlement.requeueUnseen(delivery);
    } else {
      pendingRequests.answered(delivery);
    }
  }

  private void maintain() {
    long pingMillis = Math.max(1, settings.heartbeatMillis() / 2);
    long tickMillis = Math.min(TICK_MILLIS, pingMillis);
    Deadline nextHeartbeat = Deadline.in(pingMillis);
    Deadline nextTick = Deadline.in(tickMillis);
    Deadline stableAt = Deadline.in(0);
    int attempt = 0;
    while (ended == null) {
      if (!connection.isOpen()) {
        // Keep backing off, so that a server that accepts the login and then closes the connection
        // causes no busy loop.
        attempt = reconnect(stableAt.passed() ? 0 : attempt + 1);
        stableAt = Deadline.in(TICK_MILLIS);
        continue;
      }
      if (nextTick.passed()) {
        nextTick = Deadline.in(tickMillis);
        sequencer.expire();
        subscribers.values().forEach(subscriber -> subscriber.restore(connection));
      }
      if (nextHeartbeat.passed()) {
        nextHeartbeat = Deadline.in(pingMillis);
        connection.add(new Request("PING"));
      }
      connection.flush();
      if (connection.isOpen()) {
        long idleMillis = Math.min(nextTick.remainingMillis(), nextHeartbeat.remainingMillis());
        LockSupport.parkNanos(idleMillis * 1_000_000);
      }
    }
  }

  /** Replaces a lost connection, or gives up. Returns the number of the last attempt. */
  private int reconnect(int firstAttempt) {
    Connection old = connection;
    old.awaitEnd(Deadline.in(Deadline.FOREVER_MILLIS));
    WompException failure = old.lost().exception();
    if (ended == null) {
      LOG.log(WARNING, "{0}", failure.getMessage());
    }
    pendingRequests.fail(old.lost());
    subscribers.values().forEach(subscriber -> subscriber.connectionEnded(old.cause()));
    dialer.ended(old);
    Deadline deadline = Deadline.in(settings.reconnectMillis());
    int attempt = firstAttempt;
    for (; ended == null && !deadline.passed(); attempt++) {
      if (reconnectionLimited) {
        deadline = deadline.orEarlier(Deadline.in(2 * settings.heartbeatMillis()));
      }
      backOff(attempt);
      sequencer.expire();
      try {
        boolean attached = ended == null && attach(dialer.dial());
        if (attached) {
          LOG.log(INFO, "connected again, to {0}", connection.address);
        }
        return attempt;
      } catch (WompException e) {
        failure = e;
        if (e.code().equals("unauthenticated") || e.code().equals("forbidden")) {
          break;
        }
      }
    }
    boolean refused = failure.code().equals("unauthenticated") || failure.code().equals("forbidden");
    String code = refused ? failure.code() : WompException.CLOSED;
    boolean endedNow =
        end(Reply.error(code, "gave up on the connection (" + failure.getMessage() + ")"));
    if (endedNow) {
      onFailure.accept(ended.exception());
    }
    return attempt;
  }

  private synchronized void backOff(int attempt) {
    if (attempt > 0 && ended == null) {
      long millis = Math.min(MAX_PAUSE_MILLIS, 10L << Math.min(attempt, 10));
      Deadline end = Deadline.in(ThreadLocalRandom.current().nextLong(millis / 2, millis));
      boolean interrupted = end.waitOn(this);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * Starts to use a new connection, or returns false if the channel has ended. Subscriptions are
   * restored first, so that they receive this channel's own resent PUTs.
   */
  private boolean attach(Connection next) {
    committers.clear();
    subscribers.values().forEach(subscriber -> subscriber.restore(next));
    sequencer.attach(next);
    synchronized (this) {
      if (ended != null) {
        next.abort(ended);
        return false;
      }
      connection = next;
      notifyAll();
      return true;
    }
  }

  private boolean end(Reply reason) {
    synchronized (this) {
      if (ended != null) {
        return false;
      }
      ended = reason;
      notifyAll();
    }
    sequencer.close(reason);
    pendingRequests.fail(reason);
    subscribers.values().forEach(Subscriber::wake);
    LockSupport.unpark(maintenanceThread);
    return true;
  }

  /**
   * Prepares for a close that first waits for other threads' calls. If calls have no timeout, the
   * channel now gives up after two heartbeats without a server, which ends those calls.
   */
  public void limitReconnection() {
    reconnectionLimited = settings.timeoutMillis() >= Deadline.FOREVER_MILLIS;
  }

  /** Closes the channel. PUTs that are still unconfirmed fail. */
  public void close() {
    end(Reply.error(WompException.CLOSED, "the connection is closed"));
    connection.add(new Request("PING")); // answered once the quiet ACKs before it are on disk
    connection.finish(deadline());
  }
}
