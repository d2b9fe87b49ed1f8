package womp.internal;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A moment on the monotonic clock. */
public record Deadline(long nanos) {
  /** Stands for a wait with no end: ten years, so that no sum overflows. */
  public static final long FOREVER_MILLIS = TimeUnit.DAYS.toMillis(3650);

  /** Returns the moment that is this far ahead. */
  public static Deadline in(long millis) {
    return new Deadline(System.nanoTime()).plus(millis);
  }

  /** Converts a duration, rounding up so that a short one does not become "none". */
  public static long millis(Duration duration, String what) {
    if (duration.isNegative()) {
      throw new IllegalArgumentException(what + " is " + duration + "; it must not be negative");
    }
    return duration.compareTo(Duration.ofMillis(FOREVER_MILLIS)) > 0
        ? FOREVER_MILLIS
        : duration.plusNanos(999_999).toMillis();
  }

  Deadline plus(long millis) {
    return new Deadline(nanos + Math.min(millis, FOREVER_MILLIS) * 1_000_000);
  }

  Deadline orEarlier(Deadline other) {
    return nanos - other.nanos <= 0 ? this : other;
  }

  /** Returns the time that is left, rounded up; 0 once it has passed. */
  public long remainingMillis() {
    return Math.max(0, (nanos - System.nanoTime() + 999_999) / 1_000_000);
  }

  boolean passed() {
    return nanos - System.nanoTime() <= 0;
  }

  /**
   * Waits for a reply, and returns null if the deadline comes first. An interrupt is kept for
   * later: giving up early would only leave the request's outcome unknown.
   */
  Reply await(CompletableFuture<Reply> reply) {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return awaitInterruptibly(reply);
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  Reply awaitInterruptibly(CompletableFuture<Reply> reply) throws InterruptedException {
    try {
      return reply.get(nanos - System.nanoTime(), TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      return null;
    } catch (ExecutionException e) {
      throw new IllegalStateException("a failure must come as a reply", e);
    }
  }

  /** Waits on a monitor until notified or the deadline; returns whether it was interrupted. */
  boolean waitOn(Object monitor) {
    try {
      monitor.wait(Math.max(1, remainingMillis()));
      return false;
    } catch (InterruptedException e) {
      return true;
    }
  }
}
