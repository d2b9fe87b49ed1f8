package womp.internal;

import womp.WompException;

/**
 * A session's work in an XA transaction branch, from one start to its end. The work is bound to one
 * connection, and the server rolls an unprepared branch back when that connection ends.
 */
public final class XaBranch {
  /** The state in a reply about a branch that was rolled back. */
  public static final String ROLLED_BACK = "rolled-back";

  public final String xid;
  private final Channel channel;
  private Connection connection;
  private Transaction work;

  /** Prepares a branch; nothing is sent yet. */
  public XaBranch(Channel channel, String xid) {
    this.channel = channel;
    this.xid = xid;
  }

  /** Starts a new branch. A timeout of 0 stands for the server's own. */
  public Reply start(long timeoutMillis) {
    Request start = XaRequests.of("start", xid);
    return associate(timeoutMillis == 0 ? start : start.header("time-to-live", timeoutMillis));
  }

  /** Joins or resumes a branch that has been started. */
  public Reply join() {
    return associate(XaRequests.of("join", xid));
  }

  private Reply associate(Request request) {
    Reply reply = channel.exchange(request, channel.deadline());
    connection = reply.connection;
    work = new Transaction(channel, xid, connection);
    return reply;
  }

  /** Returns the transaction that takes the branch's PUTs and ACKs. */
  public Transaction work() {
    return work;
  }

  /**
   * Ends the work. The reply has the state rolled-back if the client knows that the branch cannot commit.
   *
   * @param failure why the transaction manager gives the branch up, or null
   */
  public Reply end(String failure) {
    work.refuseFurtherWork("its XA transaction branch has been ended");
    String known = work.rollbackReason();
    Request end = XaRequests.of("end", xid).header("reason", known != null ? known : failure);
    Reply reply = channel.await(connection, connection.add(end), channel.deadline());
    if (reply.is(WompException.CONNECTION_LOST)) {
      return rolledBack(reply.errorText);
    }
    return known == null ? reply : rolledBack(known);
  }

  /** Returns the rollback that the loss of the connection has caused, or null while the connection is open. */
  public Reply lost() {
    return connection.isOpen() ? null : rolledBack(connection.lost().errorText);
  }

  private static Reply rolledBack(String cause) {
    Reply reply = Reply.error(WompException.ROLLED_BACK, "the transaction branch was undone: " + cause);
    reply.state = ROLLED_BACK;
    return reply;
  }
}
