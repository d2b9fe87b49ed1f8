package womp.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import womp.WompException;

/**
 * One transaction. It begins with its first PUT or ACK, and is bound to that connection.
 *
 * <p>Its COMMIT carries a number from a producer id that nothing else uses meanwhile. If the connection is
 * lost before the answer, that number tells the next connection whether the commit happened.
 */
public final class Transaction {
  private static final long COMMITTER_LIFE_MILLIS = TimeUnit.HOURS.toMillis(1);

  /**
   * An idle producer id for commits. The server of this connection is sure to remember the id until
   * the deadline.
   */
  record Committer(Producer producer, Connection connection, Deadline rememberedUntil) {}

  private final Channel channel;
  private final String id;
  private Connection connection;
  /** Why the transaction can no longer commit, if the server does not know the reason itself. */
  private volatile String rollbackReason;
  private volatile String refusal;

  /** Prepares a transaction; nothing is sent yet. */
  public Transaction(Channel channel) {
    this(channel, channel.newId(), null);
  }

  /** Takes the PUTs and ACKs of an XA transaction branch that has been started on that connection. */
  Transaction(Channel channel, String id, Connection connection) {
    this.channel = channel;
    this.id = id;
    this.connection = connection;
  }

  String rollbackReason() {
    return rollbackReason;
  }

  /** Makes every later PUT fail, and every later ACK requeue its delivery. */
  synchronized void refuseFurtherWork(String reason) {
    refusal = reason;
  }

  /**
   * Adds a PUT.
   *
   * @throws WompException with rolled-back if the transaction was lost with its connection
   */
  public Reply put(Request put) throws WompException {
    if (refusal != null) {
      throw rolledBack(refusal);
    }
    Deadline deadline = channel.deadline();
    Connection own = connection();
    own = beginOnce(own == null ? channel.awaitConnection(deadline) : own);
    Reply reply = channel.await(own, own.add(put.header("transaction", id)), deadline);
    if (reply.is(WompException.CONNECTION_LOST) || reply.is(WompException.TIMEOUT)) {
      rollbackReason = reply.errorText;
      throw rolledBack(rollbackReason);
    }
    return reply.check();
  }

  /**
   * Adds an ACK, whose failure shows at the commit. The caller flushes. The lock keeps the ACK ahead
   * of the end of an XA transaction branch, which another thread may send.
   */
  public synchronized void ack(Reply delivery) {
    if (delivery.nonDurable && !delivery.connection.isOpen()) {
      return;
    }
    Connection own = beginOnce(delivery.connection);
    if (own == delivery.connection && refusal == null) {
      Settlement.post(new Request("ACK").header("transaction", id), delivery);
    } else {
      rollbackReason = "a message in it came on another connection, or on one that was lost";
      // The lost connection may be the transaction's own, and then nothing else would requeue this
      // delivery.
      Settlement.post(new Request("NACK").flag("recover", true), delivery);
    }
  }

  private synchronized Connection connection() {
    return connection;
  }

  private synchronized Connection beginOnce(Connection candidate) {
    if (connection == null) {
      connection = candidate;
      connection.addQuiet(new Request("BEGIN").header("transaction", id));
    }
    return connection;
  }

  /**
   * Commits.
   *
   * @throws WompException with rolled-back if nothing took effect; with another code if the outcome
   *     is unknown
   */
  public void commit() throws WompException {
    Connection own = connection();
    if (own == null) {
      return;
    } else if (rollbackReason != null || !own.isOpen()) {
      rollback();
      throw rolledBack(rollbackReason != null ? rollbackReason : own.lost().errorText);
    }
    Producer producer = takeProducer(own);
    Deadline deadline = channel.deadline();
    Reply reply = commit(own, id, producer.headers(producer.next), deadline);
    if (reply.is(WompException.CONNECTION_LOST)) {
      boolean committed = resolveCommit(producer, deadline);
      if (!committed) {
        throw rolledBack(reply.errorText);
      }
    } else if (reply.is(WompException.TIMEOUT)) {
      throw unknown(reply.exception());
    } else if (reply.failed()) {
      throw rolledBack(reply.errorCode + ": " + reply.errorText);
    } else {
      producer.next++;
      channel.committers.add(new Committer(producer, own, Deadline.in(COMMITTER_LIFE_MILLIS)));
    }
  }

  private Reply commit(Connection target, String transaction, String number, Deadline deadline) {
    CompletableFuture<Reply> answer = new CompletableFuture<>();
    Request commit = new Request("COMMIT").header("transaction", transaction);
    boolean added = target.add(commit, number, answer::complete);
    if (!added) {
      return target.lost();
    }
    Reply reply = channel.await(target, answer, deadline);
    if (reply.failed()) { // whatever the refusal, the transaction must not stay open
      target.addQuiet(new Request("ROLLBACK").header("transaction", transaction));
      target.flush();
    }
    return reply;
  }

  private Producer takeProducer(Connection own) {
    for (Committer idle = channel.committers.poll(); idle != null; ) {
      if (idle.connection == own && !idle.rememberedUntil.passed()) {
        return idle.producer;
      }
      idle = channel.committers.poll();
    }
    return new Producer();
  }

  /**
   * Finds out whether a COMMIT took effect, by committing empty transactions. The server accepts
   * the next number only if it has accepted the COMMIT's number, and that probe can be repeated
   * safely. If the probe is refused, an empty transaction uses up the COMMIT's own number. A COMMIT
   * that is still in the old socket then cannot take effect after a rollback has been reported.
   */
  private boolean resolveCommit(Producer producer, Deadline deadline) throws WompException {
    try {
      Reply reply;
      do {
        reply = commitEmpty(producer.headers(producer.next + 1), deadline);
      } while (reply.is(WompException.CONNECTION_LOST));
      if (!reply.is("out-of-sequence")) {
        reply.check();
        return true;
      }
      Reply first = commitEmpty(producer.headers(producer.next), deadline);
      for (reply = first; reply.is(WompException.CONNECTION_LOST); ) {
        reply = commitEmpty(producer.headers(producer.next), deadline);
      }
      if (reply.check().duplicate && reply != first) {
        throw first.exception(); // either that attempt took the number, or the commit did
      }
      return reply.duplicate;
    } catch (WompException e) {
      throw unknown(e);
    }
  }

  private Reply commitEmpty(String number, Deadline deadline) throws WompException {
    Connection target = channel.awaitConnection(deadline);
    String empty = channel.newId();
    target.addQuiet(new Request("BEGIN").header("transaction", empty));
    return commit(target, empty, number, deadline);
  }

  /** Rolls back. It cannot fail: a server that does not hear it rolls back when the connection ends. */
  public void rollback() {
    rollback(null);
  }

  /** Rolls back, with a reason for the dead letter that this may cause. The reason may be null. */
  public void rollback(String reason) {
    Connection own = connection();
    if (own == null) {
      return;
    }
    Request rollback = new Request("ROLLBACK").header("transaction", id).header("reason", reason);
    Reply reply = channel.await(own, own.add(rollback), channel.deadline());
    if (reason != null && reply.is("bad-header")) {
      rollback(null); // an older server takes no reason
    }
  }

  private static WompException rolledBack(String cause) {
    return new WompException(WompException.ROLLED_BACK, "the transaction was undone: " + cause);
  }

  private static WompException unknown(WompException cause) {
    return new WompException(
        WompException.IN_DOUBT, "the transaction may have been committed: " + cause.getMessage());
  }
}
