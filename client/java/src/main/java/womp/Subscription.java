package womp;

import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import womp.internal.Channel;
import womp.internal.Deadline;
import womp.internal.Feed;
import womp.internal.Reply;

/** A flow of deliveries that goes on across reconnections. Any number of threads may receive. */
public final class Subscription implements AutoCloseable {
  private final Channel channel;
  private final Object monitor = new Object();
  private final Feed feed;
  private final Consumer<Subscription> onClose;

  Subscription(Channel channel, Source source, int prefetch, Consumer<Subscription> onClose)
      throws WompException {
    this.channel = channel;
    this.onClose = onClose;
    feed =
        new Feed(
            channel,
            source.toRequest("SUBSCRIBE"),
            source.prefetchOr(prefetch),
            source.isFleeting(),
            monitor,
            new Feed.Owner() {});
    feed.open();
  }

  /** Waits for the next delivery. It is empty once the subscription is closed. */
  public Optional<Delivery> receive() throws WompException, InterruptedException {
    return receive(Duration.ofMillis(Deadline.FOREVER_MILLIS));
  }

  /** Waits for the next delivery. It is empty if none comes, or the subscription is closed. */
  public Optional<Delivery> receive(Duration wait) throws WompException, InterruptedException {
    Reply reply = feed.take(Deadline.millis(wait, "wait"));
    return reply == null ? Optional.empty() : Optional.of(new Delivery(channel, reply));
  }

  /** Hands out nothing more, but stays attached. */
  void halt() {
    synchronized (monitor) {
      feed.halt();
    }
  }

  /**
   * Ends the subscription. What was prefetched returns as if never delivered; what was received can
   * still be settled. A durable subscription goes on collecting.
   */
  @Override
  public void close() {
    feed.close();
    onClose.accept(this);
  }
}
