package womp.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import womp.WompException;

/**
 * One transaction. It begins with its first PUT or ACK, and is bound to that link.
 *
 * <p>Its COMMIT carries a number from a producer id that nothing else uses meanwhile. If the link is
 * lost before the answer, that number tells the next link whether the commit happened.
 */
public final class Transaction {
  private static final long COMMITTER_LIFE_MILLIS = TimeUnit.HOURS.toMillis(1);

  /** An idle producer id, which the server behind the link is sure to remember until then. */
  record Committer(Producer producer, Link link, Deadline remembered) {}

  private final Channel channel;
  private final String id;
  private Link link;
  /** Why it can no longer commit, where the server does not know. */
  private volatile String doom;

  /** Prepares a transaction; nothing is sent yet. */
  public Transaction(Channel channel) {
    this.channel = channel;
    id = channel.newId();
  }

  /**
   * Adds a PUT.
   *
   * @throws WompException with rolled-back if the transaction was lost with its link
   */
  public Reply put(Request put) throws WompException {
    Deadline deadline = channel.deadline();
    Link own = link();
    own = join(own == null ? channel.awaitLink(deadline) : own);
    Reply reply = channel.await(own, own.add(put.header("transaction", id)), deadline);
    if (reply.is(WompException.CONNECTION_LOST) || reply.is(WompException.TIMEOUT)) {
      doom = reply.errorText;
      throw rolledBack(doom);
    }
    return reply.check();
  }

  /** Adds an ACK, whose failure shows at the commit. The caller flushes. */
  public void ack(Reply delivery) {
    if (delivery.fleeting && !delivery.link.isOpen()) {
      return;
    }
    if (join(delivery.link) == delivery.link) {
      Settlement.post(new Request("ACK").header("transaction", id), delivery);
    } else {
      doom = "a message in it came on another connection, or on one that was lost";
      // It can be the transaction's own link that is gone; nothing else would return this one.
      Settlement.post(new Request("NACK").flag("recover", true), delivery);
    }
  }

  private synchronized Link link() {
    return link;
  }

  private synchronized Link join(Link candidate) {
    if (link == null) {
      link = candidate;
      link.addQuiet(new Request("BEGIN").header("transaction", id));
    }
    return link;
  }

  /**
   * Commits.
   *
   * @throws WompException with rolled-back if nothing took effect; with another code if the outcome
   *     is unknown
   */
  public void commit() throws WompException {
    Link own = link();
    if (own == null) {
      return;
    } else if (doom != null || !own.isOpen()) {
      rollback();
      throw rolledBack(doom != null ? doom : own.lost().errorText);
    }
    Producer producer = borrow(own);
    Deadline deadline = channel.deadline();
    Reply reply = commit(own, id, producer.headers(producer.next), deadline);
    if (reply.is(WompException.CONNECTION_LOST)) {
      if (!wasCommitted(producer, deadline)) {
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

  private Reply commit(Link on, String transaction, String number, Deadline deadline) {
    CompletableFuture<Reply> answer = new CompletableFuture<>();
    if (!on.add(new Request("COMMIT").header("transaction", transaction), number, answer::complete)) {
      return on.lost();
    }
    Reply reply = channel.await(on, answer, deadline);
    if (reply.failed()) { // whatever the refusal, the transaction must not stay open
      on.addQuiet(new Request("ROLLBACK").header("transaction", transaction));
      on.flush();
    }
    return reply;
  }

  private Producer borrow(Link own) {
    for (Committer idle = channel.committers.poll(); idle != null; ) {
      if (idle.link == own && !idle.remembered.passed()) {
        return idle.producer;
      }
      idle = channel.committers.poll();
    }
    return new Producer();
  }

  /**
   * Asks with empty transactions. The following number is accepted only if ours was taken, and can
   * be asked any number of times. If it is not, our own number is used up, so that a COMMIT that
   * still lies in the old socket cannot take effect after we have reported a rollback.
   */
  private boolean wasCommitted(Producer producer, Deadline deadline) throws WompException {
    try {
      Reply reply;
      do {
        reply = commitNothing(producer.headers(producer.next + 1), deadline);
      } while (reply.is(WompException.CONNECTION_LOST));
      if (!reply.is("out-of-sequence")) {
        reply.check();
        return true;
      }
      Reply first = commitNothing(producer.headers(producer.next), deadline);
      for (reply = first; reply.is(WompException.CONNECTION_LOST); ) {
        reply = commitNothing(producer.headers(producer.next), deadline);
      }
      if (reply.check().duplicate && reply != first) {
        throw first.exception(); // either that attempt took the number, or the commit did
      }
      return reply.duplicate;
    } catch (WompException e) {
      throw unknown(e);
    }
  }

  private Reply commitNothing(String number, Deadline deadline) throws WompException {
    Link on = channel.awaitLink(deadline);
    String empty = channel.newId();
    on.addQuiet(new Request("BEGIN").header("transaction", empty));
    return commit(on, empty, number, deadline);
  }

  /** Rolls back. It cannot fail: a server that does not hear it rolls back when the link ends. */
  public void rollback() {
    Link own = link();
    if (own != null) {
      channel.await(
          own, own.add(new Request("ROLLBACK").header("transaction", id)), channel.deadline());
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
