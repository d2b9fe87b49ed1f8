package womp.testing;

import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.fail;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.rules.Timeout;

/**
 * Waits that end as soon as their condition holds. Only a failing test waits for the whole timeout.
 */
public final class Await {
  public static final Duration TIMEOUT = Duration.ofSeconds(60);
  public static final long TIMEOUT_MILLIS = TIMEOUT.toMillis();

  private Await() {}

  public static Timeout rule() {
    return Timeout.millis(3 * TIMEOUT_MILLIS);
  }

  public static void until(String what, Callable<Boolean> condition) throws Exception {
    for (long end = System.nanoTime() + TIMEOUT.toNanos(); !condition.call(); Thread.sleep(5)) {
      if (System.nanoTime() - end > 0) {
        fail("gave up waiting until " + what);
      }
    }
  }

  public static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
    T next = queue.poll(TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
    assertNotNull("nothing came", next);
    return next;
  }

  public static <T> FutureTask<T> inBackground(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    start(task);
    return task;
  }

  /** Starts work on another thread, and returns once that thread waits or has ended. */
  public static <T> FutureTask<T> blocked(Callable<T> work) throws Exception {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = start(task);
    until("the thread waits", () -> task.isDone() || thread.getState().name().endsWith("WAITING"));
    return task;
  }

  static Thread start(Runnable work) {
    Thread thread = new Thread(work);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
