package womp;

import static java.lang.System.Logger.Level.WARNING;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import womp.internal.Channel;
import womp.internal.Request;
import womp.internal.Settlement;

/** Threads that run a handler on each delivery of a subscription. They keep the JVM alive. */
public final class Worker implements AutoCloseable {
  /** The work to do on one delivery. */
  @FunctionalInterface
  public interface Handler {
    /**
     * Handles a delivery. Unless it settles the delivery itself, returning acknowledges it, and
     * throwing returns it to be tried again.
     */
    void handle(Delivery delivery) throws Exception;
  }

  private final Channel channel;
  private final Subscription subscription;
  private final Handler handler;
  private final Consumer<Worker> onEnd;
  private final List<Thread> threads = new ArrayList<>();
  private final AtomicInteger running = new AtomicInteger();
  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile WompException failure;

  Worker(Channel channel, Subscription subscription, Handler handler, Consumer<Worker> onEnd) {
    this.channel = channel;
    this.subscription = subscription;
    this.handler = handler;
    this.onEnd = onEnd;
  }

  void start(int concurrency) {
    running.set(concurrency);
    for (int i = 1; i <= concurrency; i++) {
      threads.add(new Thread(this::run, "womp-worker-" + i));
    }
    for (Thread thread : threads) {
      thread.setDaemon(false);
      thread.start();
    }
  }

  private void run() {
    try {
      for (Optional<Delivery> next = receive(); next.isPresent(); next = receive()) {
        handle(next.get());
      }
    } catch (WompException e) {
      failure = e;
      Channel.LOG.log(WARNING, "a worker has stopped: {0}", e.getMessage());
    } finally {
      if (running.decrementAndGet() == 0) {
        subscription.close();
        onEnd.accept(this);
        ended.countDown();
      }
    }
  }

  private Optional<Delivery> receive() throws WompException {
    while (true) {
      try {
        return subscription.receive();
      } catch (InterruptedException interruptFromHandler) {
        continue; // only close() ends a worker
      }
    }
  }

  private void handle(Delivery delivery) {
    Request outcome = new Request("ACK");
    try {
      handler.handle(delivery);
    } catch (Exception | Error e) {
      Channel.LOG.log(WARNING, "the handler failed on " + delivery.message().id().orElse(""), e);
      outcome = new Request("NACK").header("reason", Settlement.reason(e));
    }
    if (!delivery.isSettled()) {
      Settlement.post(outcome, delivery.markSettled());
      channel.flush();
    }
  }

  /**
   * Waits until the worker has ended.
   *
   * @throws WompException if it ended because its subscription or connection failed for good
   */
  public void join() throws WompException, InterruptedException {
    ended.await();
    if (failure != null) {
      throw failure;
    }
  }

  /**
   * Takes no more deliveries, and waits for the running handlers unless the caller is one of the
   * handlers.
   */
  @Override
  public void close() {
    subscription.halt();
    if (threads.contains(Thread.currentThread())) {
      return;
    }
    try {
      ended.await();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
