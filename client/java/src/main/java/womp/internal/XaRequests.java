package womp.internal;

import java.util.List;
import womp.WompException;

/** The XA requests that any connection may send about a transaction branch. A failure is returned as a reply. */
public final class XaRequests {
  private XaRequests() {}

  static Request of(String action, String xid) {
    return new Request("XA").header("action", action).header("transaction", xid);
  }

  /** Sends a request that does no harm if it is repeated after a lost connection. */
  public static Reply sendIdempotent(Channel channel, String action, String xid) {
    return channel.exchangeIdempotent(of(action, xid));
  }

  /**
   * Commits a prepared branch. If the connection is lost, the request is repeated, and a branch that
   * is gone by then was committed by the first request.
   */
  public static Reply commitPrepared(Channel channel, String xid) {
    Reply first = channel.exchange(of("commit", xid), channel.deadline());
    if (!first.is(WompException.CONNECTION_LOST)) {
      return first;
    }
    Reply repeated = sendIdempotent(channel, "commit", xid);
    return repeated.is("not-found") ? new Reply() : repeated;
  }

  /** Commits a branch that is not prepared. If the connection is lost, no server can tell the outcome. */
  public static Reply commitOnePhase(Channel channel, String xid) {
    return channel.exchange(of("commit-one-phase", xid), channel.deadline());
  }

  /** Returns the ids in the reply to a recover. */
  public static List<String> xidsIn(Reply reply) {
    return reply.stats.getOrDefault("transaction", List.of()).stream().map(branch -> branch.get("xid")).toList();
  }
}
