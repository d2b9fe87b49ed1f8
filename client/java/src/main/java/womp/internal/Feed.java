package womp.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import womp.WompException;

/**
 * A subscription that is made again on each new link, and the deliveries that wait in it for the
 * application. With prefetch 0 nothing waits: each {@link #take} is a GET.
 *
 * <p>Its state is guarded by a monitor that the owner supplies, so that one thread can wait on
 * several feeds. Nothing blocks on the network while holding it.
 */
public final class Feed {
  private static final long MAX_GET_MILLIS = 60_000;
  private static final long CLOCK_SKEW_MILLIS = 1_000;

  /** The consumer behind a feed. It is called under the monitor, and must not block. */
  public interface Owner {
    /** Reports whether deliveries may be handed out now. */
    default boolean isFlowing() {
      return true;
    }

    /** A delivery is leaving {@link #take}. With false it is dropped: the owner has settled it. */
    default boolean accept(Reply delivery) {
      return true;
    }

    /** The subscription has ended for good, unasked. */
    default void failed(WompException cause) {}
  }

  private final Channel channel;
  private final Request subscribe;
  private final boolean fleeting;
  private final Object monitor;
  private final Owner owner;
  /** Orders pause, resume, close and changes of prefetch, which do wait for the network. */
  private final Object control = new Object();

  private final Deque<Reply> waiting = new ArrayDeque<>();
  private String id;
  private int prefetch;
  private Link link;
  private CompletableFuture<Reply> subscribed;
  private boolean established;
  /** How many questions {@link #ask} has put, and how many of them have their answer. */
  private long asked;
  private long answered;
  private int takers;
  private boolean closed;
  private Reply failure;

  /**
   * Prepares a feed.
   *
   * @param subscribe the SUBSCRIBE, less its id, acknowledgement mode and prefetch
   * @param fleeting whether its messages are gone once the link is, as on a plain topic
   */
  public Feed(
      Channel channel, Request subscribe, int prefetch, boolean fleeting, Object monitor, Owner owner) {
    this.channel = channel;
    this.subscribe = subscribe.header("ack", "client");
    this.prefetch = prefetch;
    this.fleeting = fleeting;
    this.monitor = monitor;
    this.owner = owner;
    id = "s" + channel.newId();
  }

  /** Subscribes, and waits for the server to agree. */
  public void open() throws WompException {
    Deadline deadline = channel.deadline();
    channel.feeds.put(id, this);
    try {
      Reply reply;
      do {
        Link current = channel.awaitLink(deadline);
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
    restore(channel.link());
  }

  private void attach(Link next) {
    link = next;
    subscribed = next.add(subscribe.copy().header("subscription", id).header("prefetch", prefetch));
  }

  /** Subscribes on this link, unless that has been done. */
  void restore(Link next) {
    synchronized (monitor) {
      if (established && !closed && failure == null && link != next && next.isOpen()) {
        attach(next);
        subscribed.thenAccept(reply -> restored(next, reply));
        next.flushSoon();
        monitor.notifyAll();
      }
    }
  }

  private void restored(Link on, Reply reply) {
    synchronized (monitor) {
      if (link == on && reply.is("in-use")) {
        link = null; // the server has yet to notice that our old socket is dead: try again later
      } else if (link == on && reply.failed() && !reply.is(WompException.CONNECTION_LOST)) {
        fail(reply);
      }
    }
  }

  /** A subscriber that was cut off for being slow has missed messages, and must be told. */
  void linkEnded(Reply cause) {
    synchronized (monitor) {
      boolean named = cause.subscription == null || cause.subscription.equals(id);
      if (fleeting && named && cause.is("queue-full")) {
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
    delivery.fleeting = fleeting;
    if (delivery.timeToLive > 0 && delivery.deadReason == null) {
      long now = System.currentTimeMillis();
      long expiry = delivery.timestamp + Math.min(delivery.timeToLive, Deadline.FOREVER_MILLIS);
      // The server has just found it alive. If we find it long dead, our clock is ahead.
      delivery.staleAtMillis = now > expiry + CLOCK_SKEW_MILLIS ? now + delivery.timeToLive : expiry;
    }
    synchronized (monitor) {
      if (closed || (prefetch == 0 && (takers == 0 || !owner.isFlowing()))) {
        Settlement.returnUnseen(delivery);
      } else {
        insert(delivery);
        monitor.notifyAll();
      }
    }
  }

  /** A higher priority overtakes what was prefetched, except where a group fixes the order. */
  private void insert(Reply delivery) {
    if (delivery.group != null || waiting.isEmpty() || waiting.peekLast().priority >= delivery.priority) {
      waiting.add(delivery);
      return;
    }
    Deque<Reply> overtaken = new ArrayDeque<>();
    while (!waiting.isEmpty() && waiting.peekLast().priority < delivery.priority) {
      overtaken.addFirst(waiting.removeLast());
    }
    waiting.add(delivery);
    waiting.addAll(overtaken);
  }

  /** Returns the next delivery that is here and still good, or null. Hold the monitor. */
  public Reply poll() {
    for (Reply next = closed ? null : waiting.poll(); next != null; next = waiting.poll()) {
      if (next.staleAtMillis != 0 && System.currentTimeMillis() > next.staleAtMillis) {
        Settlement.returnUnseen(next); // the queue's policy says what becomes of it
      } else if (!next.isRevoked()) {
        return next;
      }
    }
    return null;
  }

  /**
   * Waits for a delivery; returns null if none comes, or the feed is closed. However short the
   * wait, it is not given up before the server has been heard, so a message that is there is found.
   */
  public Reply take(long waitMillis) throws WompException, InterruptedException {
    Deadline enough = Deadline.in(waitMillis);
    Deadline overdue = enough.plus(channel.settings.timeoutMillis());
    synchronized (monitor) {
      takers++;
    }
    try {
      for (long question = 0; ; channel.flush()) {
        synchronized (monitor) {
          while (true) {
            Reply delivery = pollAccepted();
            if (delivery != null || closed) {
              return delivery;
            }
            check();
            boolean late = enough.passed();
            if ((late ? question == 0 : prefetch == 0) && ask(enough)) {
              question = asked;
              break;
            } else if (late && (answered >= question || overdue.passed())) {
              return null;
            }
            monitor.wait(Math.max(1, (late ? overdue : enough).leftMillis()));
          }
        }
      }
    } finally {
      synchronized (monitor) {
        if (--takers == 0 && prefetch == 0) {
          drain().forEach(Settlement::returnUnseen);
        }
      }
    }
  }

  private Reply pollAccepted() {
    Reply delivery = owner.isFlowing() ? poll() : null;
    while (delivery != null && !owner.accept(delivery)) {
      delivery = poll();
    }
    return delivery;
  }

  /** Throws if the feed or its channel has failed. */
  private void check() throws WompException {
    Reply reason = failure != null ? failure : channel.ended();
    if (reason != null) {
      throw reason.exception();
    }
  }

  /**
   * Adds a GET, unless one is waiting already; or, where messages are pushed, a PING that any on
   * their way will precede.
   */
  private boolean ask(Deadline enough) {
    if (link == null || !owner.isFlowing()) {
      return false;
    }
    boolean added =
        prefetch > 0
            ? link.add(new Request("PING"), "", reply -> countAnswer())
            : answered == asked && fetch(enough);
    asked += added ? 1 : 0;
    return added;
  }

  private boolean fetch(Deadline enough) {
    String askedOf = id;
    Request get = about("GET").header("wait", Math.min(enough.leftMillis(), MAX_GET_MILLIS));
    return link.addWaiting(get, reply -> fetched(askedOf, enough, reply));
  }

  private void fetched(String askedOf, Deadline enough, Reply reply) {
    synchronized (monitor) {
      boolean current = link == reply.link && link != null && askedOf.equals(id);
      if (reply.isDelivery()) {
        arrived(reply);
      } else if (reply.is("rule-failed")) { // that counts against one message, and the rest are good
        if (current && takers > 0 && fetch(enough)) {
          link.flushSoon();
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
      answered++;
      monitor.notifyAll();
    }
  }

  private List<Reply> drain() {
    List<Reply> drained = waiting.isEmpty() ? List.of() : new ArrayList<>(waiting);
    waiting.clear();
    return drained;
  }

  /** Stops the flow and gives back what was prefetched, so that it comes again in queue order. */
  public void pause() {
    synchronized (control) {
      Link on;
      List<Reply> unseen = new ArrayList<>();
      synchronized (monitor) {
        on = prefetch > 0 ? link : null;
      }
      if (on != null) {
        channel.await(on, on.add(about("STOP")), channel.deadline());
      }
      synchronized (monitor) {
        waiting.removeIf(delivery -> delivery.link.isOpen() && unseen.add(delivery));
      }
      try {
        Settlement.all(channel, new Request("NACK").flag("unseen", true), unseen);
      } catch (WompException e) {
        Channel.LOG.log(System.Logger.Level.DEBUG, "they return when the link ends", e);
      }
    }
  }

  /** Undoes {@link #pause}. */
  public void resume() {
    synchronized (control) {
      synchronized (monitor) {
        if (link != null && prefetch > 0 && !closed) {
          link.addQuiet(about("START"));
        }
      }
      channel.flush();
    }
  }

  /** Subscribes anew with another prefetch. Not for a fleeting feed, which would miss messages. */
  public void setPrefetch(int wanted) {
    synchronized (control) {
      synchronized (monitor) {
        if (closed || wanted == prefetch) {
          return;
        }
      }
      pause();
      synchronized (monitor) {
        if (link != null) {
          link.addQuiet(about("UNSUBSCRIBE").flag("keep", true));
        }
        channel.feeds.remove(id);
        id = "s" + channel.newId();
        prefetch = wanted;
        link = null;
        channel.feeds.put(id, this);
        restore(channel.link());
      }
      channel.flush();
    }
  }

  /** Makes {@link #take} return null from now on. Hold the monitor. */
  public void halt() {
    closed = true;
    monitor.notifyAll();
  }

  /** Unsubscribes. Deliveries that the application has taken can still be settled. */
  public void close() {
    synchronized (control) {
      synchronized (monitor) {
        halt();
      }
      pause();
      Link on;
      synchronized (monitor) {
        on = link;
        link = null;
      }
      if (on != null) {
        channel.await(on, on.add(about("UNSUBSCRIBE").flag("keep", true)), channel.deadline());
      }
      channel.feeds.remove(id);
    }
  }

  private Request about(String command) {
    return new Request(command).header("subscription", id);
  }
}
