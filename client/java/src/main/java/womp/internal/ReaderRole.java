package womp.internal;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * Says which thread may read a connection's socket. That is normally the connection's reader thread.
 * While the connection only sends, one message at a time, the reader thread leaves the role free, and
 * each sender reads its own confirmation. This saves a switch of threads for every message, which
 * `make bench-jms` shows with a connection for each session.
 */
final class ReaderRole {
  /** How long the socket may go unread, and how long a sender reads before it gives the role back. */
  static final int TIMEOUT_MILLIS = 50;

  private final Thread readerThread;
  private final AtomicReference<Thread> holder;

  ReaderRole(Thread readerThread) {
    this.readerThread = readerThread;
    holder = new AtomicReference<>(readerThread);
  }

  boolean isHeldByCurrentThread() {
    return holder.get() == Thread.currentThread();
  }

  boolean tryTake() {
    return holder.compareAndSet(null, Thread.currentThread());
  }

  void release() {
    holder.set(null);
  }

  /** Gives the role to the reader thread, if no thread has it. */
  void recall() {
    boolean given = holder.get() == null && holder.compareAndSet(null, readerThread);
    if (given) {
      LockSupport.unpark(readerThread);
    }
  }

  /** Makes the reader thread wait until it is recalled, or finds the role free after a pause. */
  void awaitRecall() {
    while (!isHeldByCurrentThread()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(TIMEOUT_MILLIS));
      holder.compareAndSet(null, readerThread);
    }
  }
}
