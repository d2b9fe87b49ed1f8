package womp.jms;

import static java.lang.System.Logger.Level.WARNING;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import javax.jms.IllegalStateException;
import womp.internal.Channel;
import womp.internal.SerialExecutor;

/** Calls the completion listeners of a session's asynchronous sends, in the order of the sends. */
final class CompletionQueue {
  private final Executor executor = SerialExecutor.named("womp-jms-completion-listener");
  private volatile CompletableFuture<Void> last = CompletableFuture.completedFuture(null);
  private volatile Thread callingThread;
  private boolean closed;

  /** Adds a task that waits for the outcome of a send, and then calls the send's listener. */
  synchronized void add(Runnable completion) throws IllegalStateException {
    if (closed) {
      throw new IllegalStateException("the session is being closed");
    }
    last = CompletableFuture.runAsync(() -> run(completion), executor);
  }

  private void run(Runnable completion) {
    callingThread = Thread.currentThread();
    try {
      completion.run();
    } catch (Exception | Error e) {
      Channel.LOG.log(WARNING, "a completion listener failed", e);
    } finally {
      callingThread = null;
    }
  }

  boolean isEmpty() {
    return last.isDone();
  }

  /** Refuses a method that waits for the completion listeners, if one of those listeners calls it. */
  void checkNotCalling(String method) throws IllegalStateException {
    if (callingThread == Thread.currentThread()) {
      throw new IllegalStateException(
          "a CompletionListener must not call " + method + " on its own producer, session or connection");
    }
  }

  /** Waits until every send so far has its outcome, and its listener has returned. */
  void await(String method) throws IllegalStateException {
    checkNotCalling(method);
    last.join();
  }

  /** Refuses further sends, which could otherwise keep a close waiting for ever, and awaits the earlier ones. */
  void close() throws IllegalStateException {
    synchronized (this) {
      closed = true;
    }
    await("close");
  }
}
