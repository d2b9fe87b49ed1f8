package womp;

import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import womp.internal.Channel;
import womp.internal.Deadline;
import womp.internal.Reply;
import womp.internal.Subscriber;

/** A flow of deliveries that goes on across reconnections. Any number of threads may receive. */
public final class Subscription implements AutoCloseable {
  private final Channel channel;
  private final Object monitor = new Object();
  private final Subscriber subscriber;
  private final Consumer<Subscription> onClose;

  Subscription(Channel channel, Source source, int prefetch, Consumer<Subscription> onClose)
      throws WompException {
    this.channel = channel;
    this.onClose = onClose;
    subscriber =
        new Subscriber(
            channel,
            source.toRequest("SUBSCRIBE"),
            source.prefetchOr(prefetch),
            source.isNonDurable(),
            monitor,
            new Subscriber.Owner() {});
    subscriber.open();
  }

  /** Waits for the next delivery. It is empty once the subscription is closed. */
  public Optional<Delivery> receive() throws WompException, InterruptedException {
    return receive(Duration.ofMillis(Deadline.FOREVER_MILLIS));
  }

  /** Waits for the next delivery. It is empty if none comes, or the subscription is closed. */
  public Optional<Delivery> receive(Duration wait) throws WompException, InterruptedException {
    Reply reply = subscriber.take(Deadline.millis(wait, "wait"));
    return reply == null ? Optional.empty() : Optional.of(new Delivery(channel, reply));
  }

  /** Stops handing out deliveries, but stays subscribed. */
  void halt() {
    synchronized (monitor) {
      subscriber.halt();
    }
  }

  /**
   * Ends the subscription. Prefetched messages are requeued as if never delivered, and received
   * messages can still be settled. A durable subscription keeps collecting messages.
   */
  @Override
  public void close() {
    subscriber.close();
    onClose.accept(this);
  }
}
