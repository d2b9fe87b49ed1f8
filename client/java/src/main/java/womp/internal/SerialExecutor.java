package womp.jms;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs the application's callbacks in order, on a thread that ends when it has nothing to do. */
final class SerialExecutor {
  private static final long IDLE_MILLIS = 100;

  private SerialExecutor() {}

  static Executor named(String threadName) {
    return new ThreadPoolExecutor(
        0, 1, IDLE_MILLIS, TimeUnit.MILLISECONDS, new LinkedBlockingQueue<>(), task -> new Thread(task, threadName));
  }
}
