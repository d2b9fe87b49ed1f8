package womp.jms;

import java.util.ArrayList;
import java.util.List;
import javax.jms.Session;
import womp.WompException;
import womp.internal.Channel;
import womp.internal.Reply;
import womp.internal.Request;
import womp.internal.Settlement;
import womp.internal.Transaction;

/** What a session has consumed and not yet settled, and how its mode settles that. */
final class Ledger {
  final int mode;
  private final Channel channel;
  private final Acknowledged acknowledged;
  /** In an automatic mode, this holds only the message that is being handed over. */
  private final List<Reply> unsettled = new ArrayList<>();
  private String backlog;
  private Transaction transaction;
  private boolean consumedInTransaction;

  Ledger(int mode, Channel channel, Acknowledged acknowledged) {
    this.mode = mode;
    this.channel = channel;
    this.acknowledged = acknowledged;
    transaction = isTransacted() ? new Transaction(channel) : null;
  }

  boolean isTransacted() {
    return mode == Session.SESSION_TRANSACTED;
  }

  boolean isAutomatic() {
    return mode == Session.AUTO_ACKNOWLEDGE || mode == Session.DUPS_OK_ACKNOWLEDGE;
  }

  /**
   * Notes that a delivery goes to the application; or settles it and returns false, if it has been
   * there before. It does no I/O: {@link #flush} follows.
   */
  synchronized boolean consume(Reply delivery, String from) {
    if (acknowledged.contains(from, delivery)) {
      ack(delivery, from);
      channel.flushSoon();
      return false;
    }
    if (isTransacted()) {
      transaction.ack(delivery);
      consumedInTransaction = true;
      return true;
    }
    unsettled.add(delivery);
    backlog = from;
    if (mode == Session.CLIENT_ACKNOWLEDGE) { // the client may want any number before it settles
      Settlement.post(new Request("TOUCH").flag("taken", true), delivery);
    }
    return true;
  }

  /** The application has the message. It does no I/O: {@link #flush} follows. */
  synchronized void handedOver() {
    if (isAutomatic()) {
      unsettled.forEach(delivery -> ack(delivery, backlog));
      unsettled.clear();
    }
  }

  private void ack(Reply delivery, String from) {
    Settlement.post(new Request("ACK"), delivery);
    acknowledged.add(from, delivery);
  }

  /** Only AUTO_ACKNOWLEDGE promises that a process that dies repeats no more than one message. */
  void flush() {
    if (mode == Session.AUTO_ACKNOWLEDGE) {
      channel.flush();
    } else {
      channel.flushSoon();
    }
  }

  void acknowledge() throws WompException {
    if (mode == Session.CLIENT_ACKNOWLEDGE) {
      Settlement.all(channel, new Request("ACK"), takeUnsettled());
    }
  }

  synchronized boolean holdsDeliveries() {
    return consumedInTransaction || !unsettled.isEmpty();
  }

  synchronized Transaction transaction() {
    return transaction;
  }

  void commit() throws WompException {
    takeTransaction().commit();
  }

  /** Returns every unsettled delivery to the server, and drops a transaction's sends. */
  void undo(String reason) throws WompException {
    if (isTransacted()) {
      takeTransaction().rollback();
      return;
    }
    try {
      Request nack = new Request("NACK").flag("recover", true).header("reason", reason);
      Settlement.all(channel, nack, takeUnsettled());
    } catch (WompException e) {
      if (!e.code().equals(WompException.CONNECTION_LOST)) { // which has returned them already
        throw e;
      }
    }
  }

  private synchronized List<Reply> takeUnsettled() {
    List<Reply> taken = List.copyOf(unsettled);
    unsettled.clear();
    return taken;
  }

  private synchronized Transaction takeTransaction() {
    Transaction ending = transaction;
    transaction = new Transaction(channel);
    consumedInTransaction = false;
    return ending;
  }
}
