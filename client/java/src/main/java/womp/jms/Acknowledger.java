package womp.jms;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import javax.jms.Session;
import womp.WompException;
import womp.internal.Channel;
import womp.internal.Reply;
import womp.internal.Request;
import womp.internal.Settlement;
import womp.internal.Transaction;

/**
 * Holds the deliveries that a session has consumed and not yet settled, and settles them as the
 * session's acknowledgement mode says.
 */
final class Acknowledger {
  final int mode;
  private final Channel channel;
  private final DuplicateFilter duplicateFilter;
  /** In an automatic mode, this holds only the message that is being handed over. */
  private final Set<Reply> unsettled = new LinkedHashSet<>();
  private String backlog;
  /** The local transaction, or the XA transaction branch that the session works in, or null. */
  private Transaction transaction;
  private boolean consumedInTransaction;
  /** What a listener last threw on one of the deliveries that are held, or null. */
  private String listenerFailure;

  Acknowledger(int mode, Channel channel, DuplicateFilter duplicateFilter) {
    this.mode = mode;
    this.channel = channel;
    this.duplicateFilter = duplicateFilter;
    transaction = isTransacted() ? new Transaction(channel) : null;
  }

  boolean isTransacted() {
    return mode == Session.SESSION_TRANSACTED;
  }

  boolean isAutomatic() {
    return mode == Session.AUTO_ACKNOWLEDGE || mode == Session.DUPS_OK_ACKNOWLEDGE;
  }

  /**
   * Notes that a delivery is going to the application. If the application has consumed the message
   * before, this method acknowledges it and returns false. It does no I/O, so the caller must
   * {@link #flush}.
   */
  synchronized boolean consume(Reply delivery, String from) {
    boolean duplicate = duplicateFilter.takeDuplicate(from, delivery);
    if (duplicate) {
      ack(delivery, from);
      channel.flushSoon();
      return false;
    }
    if (transaction != null) {
      transaction.ack(delivery);
      consumedInTransaction = isTransacted();
      return true;
    }
    unsettled.add(delivery);
    backlog = from;
    if (!isAutomatic()) {
      // Free the prefetch slot, because the application may consume any number before it settles.
      Settlement.post(new Request("TOUCH").flag("taken", true), delivery);
    }
    return true;
  }

  /**
   * Notes that the application has the message, and acknowledges it in the automatic modes. It does
   * no I/O, so the caller must {@link #flush}.
   */
  synchronized void afterDelivery() {
    if (isAutomatic()) {
      unsettled.forEach(delivery -> ack(delivery, backlog));
      unsettled.clear();
    }
  }

  private void ack(Reply delivery, String from) {
    Settlement.post(new Request("ACK"), delivery);
    duplicateFilter.add(from, delivery);
  }

  /**
   * Writes the acknowledgements. Only AUTO_ACKNOWLEDGE writes them at once, because only that mode
   * promises that a process that dies repeats at most one message.
   */
  void flush() {
    if (mode == Session.AUTO_ACKNOWLEDGE) {
      channel.flush();
    } else {
      channel.flushSoon();
    }
  }

  /** Acknowledges what the mode says for a message's delivery, or every delivery for null. */
  void acknowledge(Reply delivery) throws WompException {
    if (!isAutomatic()) {
      boolean alone = mode == WompSession.INDIVIDUAL_ACKNOWLEDGE && delivery != null;
      Settlement.settleAll(channel, new Request("ACK"), alone ? takeUnsettled(delivery) : takeUnsettled());
    }
  }

  synchronized boolean holdsDeliveries() {
    return consumedInTransaction || !unsettled.isEmpty();
  }

  /** Notes what a listener threw, which becomes the reason if the deliveries are requeued. */
  synchronized void listenerFailed(Throwable failure) {
    if (holdsDeliveries()) {
      listenerFailure = Settlement.reason(failure);
    }
  }

  private synchronized String listenerFailureOr(String reason) {
    return listenerFailure != null ? listenerFailure : reason;
  }

  synchronized Transaction transaction() {
    return transaction;
  }

  /** Puts the session's work into an XA transaction branch, with the message that a running listener holds. */
  synchronized void enterBranch(Transaction branch) {
    transaction = branch;
    takeUnsettled().forEach(branch::ack);
  }

  synchronized void leaveBranch() {
    transaction = null;
  }

  void commit() throws WompException {
    takeTransaction().commit();
  }

  /**
   * Returns every unsettled delivery to the server, and drops a transaction's sends.
   *
   * @param occasion the reason to give unless a listener has thrown; null for the server's own
   */
  void requeueUnsettled(String occasion) throws WompException {
    String reason = listenerFailureOr(occasion);
    if (isTransacted()) {
      takeTransaction().rollback(reason);
      return;
    }
    try {
      Request nack = new Request("NACK").flag("recover", true).header("reason", reason);
      Settlement.settleAll(channel, nack, takeUnsettled());
    } catch (WompException e) {
      // If the connection was lost, the server has requeued the deliveries already.
      if (!e.code().equals(WompException.CONNECTION_LOST)) {
        throw e;
      }
    }
  }

  private synchronized List<Reply> takeUnsettled() {
    List<Reply> taken = List.copyOf(unsettled);
    unsettled.clear();
    listenerFailure = null;
    return taken;
  }

  private synchronized List<Reply> takeUnsettled(Reply delivery) {
    boolean held = unsettled.remove(delivery);
    if (unsettled.isEmpty()) {
      listenerFailure = null;
    }
    return held ? List.of(delivery) : List.of();
  }

  private synchronized Transaction takeTransaction() {
    Transaction ending = transaction;
    transaction = new Transaction(channel);
    consumedInTransaction = false;
    listenerFailure = null;
    return ending;
  }
}
