package womp.internal;

import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;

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
 * A connection that outlives its sockets. Its keeper thread sends heartbeats, flushes for threads
 * that must not block, and replaces a lost link, restoring subscriptions and unconfirmed PUTs.
 */
public final class Channel {
  public static final System.Logger LOG = System.getLogger("womp");

  private static final long TICK_MILLIS = 500;
  private static final long MAX_PAUSE_MILLIS = 400;

  final Settings settings;
  final Map<String, Feed> feeds = new ConcurrentHashMap<>();
  final Requests requests = new Requests(this);
  /** Producer ids for commits, which the current server knows. */
  final Queue<Transaction.Committer> committers = new ConcurrentLinkedQueue<>();

  private final Sequencer sequencer = new Sequencer();
  private final AtomicLong lastId = new AtomicLong();
  private final Consumer<WompException> onFailure;
  private final Dialer dialer;
  private final Thread keeper = new Thread(this::keep, "womp-keeper");
  private volatile Link link;
  private volatile Reply ended;

  private Channel(Settings settings, Consumer<WompException> onFailure) {
    this.settings = settings;
    this.onFailure = onFailure;
    dialer =
        new Dialer(
            settings,
            new Link.Owner() {
              @Override
              public void delivered(Reply delivery) {
                route(delivery);
              }

              @Override
              public void nudge() {
                LockSupport.unpark(keeper);
              }
            });
  }

  /**
   * Connects. It fails at once if no server is there, but sits out a cluster's election.
   *
   * @param onFailure is called once if the channel gives up reconnecting; it must not block
   */
  public static Channel open(Settings settings, Consumer<WompException> onFailure)
      throws WompException {
    Channel channel = new Channel(settings, onFailure);
    Deadline deadline = channel.deadline();
    for (int attempt = 1; channel.link == null; attempt++) {
      try {
        channel.adopt(channel.dialer.dial());
      } catch (WompException e) {
        if (!e.code().equals("not-leader")
            || deadline.passed()
            || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        channel.pause(attempt);
      }
    }
    channel.keeper.setDaemon(true);
    channel.keeper.start();
    return channel;
  }

  /** Sends a PUT exactly once, and waits until it is confirmed. */
  public Reply put(Request request) throws WompException {
    Sequencer.Put put = new Sequencer.Put(request, deadline(), reply -> {});
    sequencer.submit(put);
    flush();
    return outcome(put).check();
  }

  /** Sends a PUT exactly once. The outcome is reported under a lock, and must not block. */
  public void putPipelined(Request request, Consumer<Reply> outcome) {
    Sequencer.Put put = new Sequencer.Put(request, deadline(), outcome);
    sequencer.submit(put);
    link.flushSoon();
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
    Deadline deadline = deadline();
    Link current = awaitLink(deadline);
    return await(current, current.add(request), deadline).check();
  }

  /** Sends a request that does no harm if it is repeated after a lost link. */
  public Reply callAgainIfLost(Request request) throws WompException {
    Deadline deadline = deadline();
    while (true) {
      Link current = awaitLink(deadline);
      Reply reply = await(current, current.add(request), deadline);
      if (!reply.is(WompException.CONNECTION_LOST)) {
        return reply.check();
      }
    }
  }

  /** Runs a GET that may wait; returns null if no message came. */
  public Reply get(Request get, long waitMillis) throws WompException, InterruptedException {
    Deadline enough = Deadline.in(waitMillis);
    Deadline deadline = enough.plus(settings.timeoutMillis());
    while (true) {
      Link current = awaitLink(deadline());
      CompletableFuture<Reply> answer = new CompletableFuture<>();
      Consumer<Reply> take =
          reply -> {
            if (!answer.complete(reply) && reply.isDelivery()) {
              Settlement.returnUnseen(reply);
            }
          };
      if (!current.addWaiting(get.copy().header("wait", enough.leftMillis()), take)) {
        continue;
      }
      current.flush();
      try {
        deadline.awaitInterruptibly(answer);
      } catch (InterruptedException e) {
        if (answer.complete(unanswered())) {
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
    return requests.ask(put, correlationId, Deadline.in(waitMillis));
  }

  /** Writes what has been added to the link. */
  public void flush() {
    link.flush();
  }

  /** Has the keeper write what has been added to the link. */
  public void flushSoon() {
    link.flushSoon();
  }

  Link link() {
    return link;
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
  Reply await(Link on, CompletableFuture<Reply> answer, Deadline deadline) {
    on.flush();
    Reply reply = deadline.await(answer);
    return reply == null ? unanswered() : reply;
  }

  private Reply unanswered() {
    return Reply.error(
        WompException.TIMEOUT, "the server did not answer in " + settings.timeoutMillis() + " ms");
  }

  Link awaitLink(Deadline deadline) throws WompException {
    Link current = link;
    if (current.isOpen() && ended == null) {
      return current;
    }
    boolean interrupted = false;
    try {
      synchronized (this) {
        while (ended == null && !link.isOpen() && !deadline.passed()) {
          interrupted |= deadline.waitOn(this);
        }
        if (ended != null) {
          throw ended.exception();
        } else if (deadline.passed() && !link.isOpen()) {
          throw new WompException(
              WompException.TIMEOUT, link.lost().errorText + "; no server has answered since");
        }
        return link;
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void route(Reply delivery) {
    Feed feed = delivery.subscription == null ? null : feeds.get(delivery.subscription);
    if (feed != null) {
      feed.arrived(delivery);
    } else if (delivery.isDelivery()) {
      Settlement.returnUnseen(delivery);
    } else {
      requests.answered(delivery);
    }
  }

  private void keep() {
    long beatMillis = Math.max(1, settings.heartbeatMillis() / 2);
    long tickMillis = Math.min(TICK_MILLIS, beatMillis);
    Deadline beat = Deadline.in(beatMillis);
    Deadline tick = Deadline.in(tickMillis);
    Deadline steady = Deadline.in(0);
    int attempt = 0;
    while (ended == null) {
      if (!link.isOpen()) {
        // A server that takes the login and then drops us is not dialled in a tight loop.
        attempt = reconnect(steady.passed() ? 0 : attempt + 1);
        steady = Deadline.in(TICK_MILLIS);
        continue;
      }
      if (tick.passed()) {
        tick = Deadline.in(tickMillis);
        sequencer.expire();
        feeds.values().forEach(feed -> feed.restore(link));
      }
      if (beat.passed()) {
        beat = Deadline.in(beatMillis);
        link.add(new Request("PING"));
      }
      link.flush();
      if (link.isOpen()) {
        LockSupport.parkNanos(Math.min(tick.leftMillis(), beat.leftMillis()) * 1_000_000);
      }
    }
  }

  /** Returns the number of the attempt that ended it. */
  private int reconnect(int firstAttempt) {
    Link old = link;
    old.awaitEnd(Deadline.in(Deadline.FOREVER_MILLIS));
    WompException failure = old.lost().exception();
    if (ended == null) {
      LOG.log(WARNING, "{0}", failure.getMessage());
    }
    requests.fail(old.lost());
    feeds.values().forEach(feed -> feed.linkEnded(old.cause()));
    dialer.ended(old);
    Deadline deadline = Deadline.in(settings.reconnectMillis());
    int attempt = firstAttempt;
    for (; ended == null && !deadline.passed(); attempt++) {
      pause(attempt);
      sequencer.expire();
      try {
        if (ended == null && adopt(dialer.dial())) {
          LOG.log(INFO, "connected again, to {0}", link.address);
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
    if (end(Reply.error(code, "gave up on the connection (" + failure.getMessage() + ")"))) {
      onFailure.accept(ended.exception());
    }
    return attempt;
  }

  private synchronized void pause(int attempt) {
    if (attempt > 0 && ended == null) {
      long millis = Math.min(MAX_PAUSE_MILLIS, 10L << Math.min(attempt, 10));
      if (Deadline.in(ThreadLocalRandom.current().nextLong(millis / 2, millis)).waitOn(this)) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Subscriptions go first, so that they see this channel's own PUTs. */
  private boolean adopt(Link next) {
    committers.clear();
    feeds.values().forEach(feed -> feed.restore(next));
    sequencer.attach(next);
    synchronized (this) {
      if (ended != null) {
        next.abort(ended);
        return false;
      }
      link = next;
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
    requests.fail(reason);
    feeds.values().forEach(Feed::wake);
    LockSupport.unpark(keeper);
    return true;
  }

  /** Closes the channel. PUTs that are still unconfirmed fail. */
  public void close() {
    end(Reply.error(WompException.CLOSED, "the connection is closed"));
    link.add(new Request("PING")); // answered once the quiet ACKs before it are on disk
    link.finish(deadline());
  }
}
