package womp;

import java.time.Duration;
import womp.internal.Channel;
import womp.internal.Deadline;
import womp.internal.Reply;
import womp.internal.Request;
import womp.internal.Settlement;

/**
 * A message that this client must settle. Until then the server keeps the message, and it is
 * delivered again if the connection is lost.
 */
public final class Delivery {
  private final Channel channel;
  private final Reply reply;
  private final Message message;
  private volatile boolean settled;

  Delivery(Channel channel, Reply reply) {
    this.channel = channel;
    this.reply = reply;
    message = Message.from(reply);
  }

  /** Returns the message. */
  public Message message() {
    return message;
  }

  /** Returns how often the message has been delivered: 1 the first time. */
  public int deliveryCount() {
    return reply.deliveryCount;
  }

  /** Removes the message for good, and waits until that is on the server's disk. */
  public void ack() throws WompException {
    settle(new Request("ACK"));
  }

  /** Returns the message as a failure, to be tried again as its queue's settings say. */
  public void nack() throws WompException {
    settle(new Request("NACK"));
  }

  /** Returns the message as a failure, to be tried again after a delay. */
  public void nack(Duration delay) throws WompException {
    settle(new Request("NACK").header("delay", Deadline.millis(delay, "delay")));
  }

  /** Moves the message to its dead-letter queue at once. */
  public void reject(String reason) throws WompException {
    settle(new Request("NACK").flag("dead", true).header("reason", reason));
  }

  /** Restarts the {@link Source#ackTimeout}. */
  public void touch() throws WompException {
    Settlement.settleOne(channel, new Request("TOUCH"), reply);
  }

  void settle(Request request) throws WompException {
    Settlement.settleOne(channel, request, markSettled());
  }

  /** Marks the delivery as settled, so that a worker does not settle it again. */
  Reply markSettled() {
    settled = true;
    return reply;
  }

  boolean isSettled() {
    return settled;
  }

  boolean isFrom(Channel candidate) {
    return channel == candidate;
  }

  @Override
  public String toString() {
    return "Delivery[" + message + "]";
  }
}
