package womp.internal;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import womp.WompException;

/**
 * Numbers PUTs, so that they can be sent again after a lost connection and be stored once, in order.
 *
 * <p>A PUT keeps its number for as long as the server may have accepted that number. Only the reply
 * out-of-sequence proves that the server has not. After a refusal, no new PUT is numbered until
 * every later PUT has its reply, on this connection or a later one. The PUTs that were out of
 * sequence are then sent first.
 */
final class Sequencer {
  private static final int MAX_PUTS = 1024;
  private static final long MAX_BYTES = 16 << 20;

  /**
   * The producer ids of closed channels, for reuse. The server remembers each id for days, and some
   * programs open a connection for every message. A server that does not know an id answers
   * out-of-sequence.
   */
  private static final BlockingQueue<Producer> IDLE_PRODUCERS = new ArrayBlockingQueue<>(64);

  /** A PUT that is not yet confirmed. */
  static final class Put {
    final CompletableFuture<Reply> reply = new CompletableFuture<>();
    final Deadline deadline;
    private final Request request;
    private final Consumer<Reply> listener;
    private long sequence;
    private boolean resent;

    Put(Request request, Deadline deadline, Consumer<Reply> listener) {
      this.request = request;
      this.deadline = deadline;
      this.listener = listener;
    }

    /**
     * Ends the PUT. The listener runs first, so that a thread that waits for the reply finds the
     * listener's work done.
     */
    private void end(Reply outcome) {
      if (!reply.isDone()) {
        listener.accept(outcome);
        reply.complete(outcome);
      }
    }
  }

  private final Deque<Put> unnumbered = new ArrayDeque<>();
  private final Deque<Put> numbered = new ArrayDeque<>();
  private final Deque<Put> outOfSequence = new ArrayDeque<>();
  private Producer producer = IDLE_PRODUCERS.poll();
  private Connection connection;
  private Reply closed;
  private long bytes;
  private int waiters;
  /**
   * How many PUTs may be in flight. The window starts small after a refusal. Otherwise a full queue
   * would cause the whole pipeline to be resent once for each PUT in it.
   */
  private int window = MAX_PUTS;
  private boolean gap;
  /** The number that the server is known to expect after the gap; 0 if that is in doubt. */
  private long resumeAt;

  /** Takes a PUT, waiting while too many are unconfirmed. The caller flushes. */
  synchronized void submit(Put put) {
    boolean interrupted = false;
    while (closed == null && (size() >= MAX_PUTS || bytes >= MAX_BYTES) && !put.deadline.passed()) {
      interrupted |= waitUntil(put.deadline);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    if (closed != null || put.deadline.passed()) {
      put.end(closed != null ? closed : timeout(false));
      return;
    }
    bytes += put.request.size();
    unnumbered.add(put);
    advance();
  }

  /**
   * Moves to a new connection, once the old connection has passed on its last reply. The caller flushes.
   */
  synchronized void attach(Connection next) {
    connection = next;
    for (Put put : List.copyOf(numbered)) {
      if (put.reply.isDone()) { // it timed out, and its sender has been told
        numbered.remove(put);
        release(put);
        openGap(0);
      } else {
        put.resent = true;
        write(put);
      }
    }
    advance();
  }

  private void advance() {
    if (gap && numbered.isEmpty()) {
      gap = false;
      window = 1;
      if (resumeAt == 0) {
        producer = null;
      } else {
        producer.next = resumeAt;
      }
      while (!outOfSequence.isEmpty()) {
        unnumbered.addFirst(outOfSequence.removeLast());
      }
    }
    while (!gap && !unnumbered.isEmpty() && numbered.size() < window && isConnected()) {
      if (producer == null) {
        producer = new Producer();
      }
      Put put = unnumbered.remove();
      put.sequence = producer.next++;
      put.resent = false;
      numbered.add(put);
      write(put);
    }
  }

  private boolean isConnected() {
    return connection != null && connection.isOpen();
  }

  private void write(Put put) {
    connection.add(put.request, producer.headers(put.sequence), reply -> answered(put, reply));
  }

  private synchronized void answered(Put put, Reply reply) {
    if (reply.is(WompException.CONNECTION_LOST)) {
      return;
    }
    boolean wasInFlight = numbered.remove(put);
    if (!wasInFlight) {
      return;
    }
    if (!reply.failed()) {
      window = Math.min(MAX_PUTS, window + 1);
      resumeAt = 0; // within a gap, this shows that the refused number was taken after all
    } else if (!gap) {
      // A copy that went on an earlier connection may have been stored, or may be yet.
      openGap(put.resent || reply.is("out-of-sequence") ? 0 : put.sequence);
    }
    if (reply.is("out-of-sequence") && !put.reply.isDone()) {
      outOfSequence.add(put);
    } else {
      release(put);
      put.end(reply);
    }
    int before = numbered.size();
    advance();
    if (numbered.size() > before) {
      connection.flushSoon();
    }
  }

  private void openGap(long expected) {
    gap = true;
    resumeAt = expected;
  }

  /** Fails the PUTs whose time is up. */
  synchronized void expire() {
    for (Deque<Put> puts : List.of(outOfSequence, unnumbered)) {
      while (!puts.isEmpty() && puts.peek().deadline.passed()) {
        abandon(puts.peek());
      }
    }
    for (Put put : numbered) {
      if (put.deadline.passed()) {
        put.end(timeout(true));
      }
    }
  }

  /** Fails one PUT whose time is up. */
  synchronized void abandon(Put put) {
    boolean unsent = unnumbered.remove(put) || outOfSequence.remove(put);
    if (unsent) {
      release(put);
    }
    put.end(timeout(!unsent));
  }

  private static Reply timeout(boolean sent) {
    return Reply.error(
        WompException.TIMEOUT,
        sent
            ? "the server did not confirm the message in time; it may have been stored"
            : "no server took the message in time; it was not stored");
  }

  /** Returns the PUTs that have no outcome yet. */
  synchronized List<Put> unconfirmed() {
    List<Put> puts = new ArrayList<>(outOfSequence);
    puts.addAll(numbered);
    puts.addAll(unnumbered);
    return puts;
  }

  /** Fails what is unconfirmed, and every later PUT. */
  synchronized void close(Reply reason) {
    if (closed != null) {
      return;
    }
    closed = reason;
    if (producer != null && !gap && numbered.isEmpty()) {
      IDLE_PRODUCERS.offer(producer);
    }
    Reply unknown = Reply.error(reason.errorCode, reason.errorText + "; it may have been stored");
    numbered.forEach(put -> put.end(unknown));
    unconfirmed().forEach(put -> put.end(reason));
    List.of(numbered, outOfSequence, unnumbered).forEach(Deque::clear);
    notifyAll();
  }

  private int size() {
    return unnumbered.size() + numbered.size() + outOfSequence.size();
  }

  private void release(Put put) {
    bytes -= put.request.size();
    if (waiters > 0) {
      notifyAll();
    }
  }

  private boolean waitUntil(Deadline deadline) {
    waiters++;
    boolean interrupted = deadline.waitOn(this);
    waiters--;
    return interrupted;
  }
}
