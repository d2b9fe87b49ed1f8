package womp.internal;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs tasks in order, on a thread that ends when it has nothing to do. */
public final class SerialExecutor {
  private static final long IDLE_MILLIS = 100;

  private SerialExecutor() {}

  /** Returns an executor whose thread has this name. */
  public static Executor named(String threadName) {
    return new ThreadPoolExecutor(
        0, 1, IDLE_MILLIS, TimeUnit.MILLISECONDS, new LinkedBlockingQueue<>(), task -> new Thread(task, threadName));
  }
}
