package womp;

import womp.internal.Channel;

/**
 * Sends and acknowledgements that take effect together or not at all. It is for one thread, and one
 * commit. Closing it without a commit rolls it back.
 */
public final class Transaction implements AutoCloseable {
  private final Channel channel;
  private womp.internal.Transaction open;

  Transaction(Channel channel) {
    this.channel = channel;
    open = new womp.internal.Transaction(channel);
  }

  /** Adds a message of text. */
  public Receipt send(String destination, String text) throws WompException {
    return send(destination, Message.ofText(text).build());
  }

  /** Adds a message. If the server refuses it, the transaction can no longer commit. */
  public Receipt send(String destination, Message message) throws WompException {
    return new Receipt(open().put(message.toPut(destination)));
  }

  /** Adds the answer to a request. */
  public Receipt reply(Message request, Message answer) throws WompException {
    return new Receipt(open().put(answer.toAnswer(request)));
  }

  /** Adds the acknowledgement of a delivery that the same client received. */
  public void ack(Delivery delivery) {
    if (!delivery.isFrom(channel)) {
      throw new IllegalArgumentException("the delivery belongs to another client");
    }
    open().ack(delivery.markSettled());
    channel.flush();
  }

  /**
   * Commits, and waits until that is on the server's disk. If the connection breaks meanwhile, the
   * client reconnects and finds out what happened.
   *
   * @throws WompException with {@link WompException#ROLLED_BACK} if nothing took effect, or {@link
   *     WompException#IN_DOUBT} if no server could say
   */
  public void commit() throws WompException {
    end().commit();
  }

  /** Drops the messages, and returns the deliveries to their queues. */
  public void rollback() {
    end().rollback();
  }

  /** Rolls back, unless the transaction has ended. */
  @Override
  public void close() {
    if (open != null) {
      rollback();
    }
  }

  private womp.internal.Transaction open() {
    if (open == null) {
      throw new IllegalStateException("the transaction has ended");
    }
    return open;
  }

  private womp.internal.Transaction end() {
    womp.internal.Transaction ending = open();
    open = null;
    return ending;
  }
}
