package womp.jms;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import womp.internal.Channel;
import womp.internal.Reply;
import womp.internal.XaBranch;
import womp.internal.XaRequests;

/**
 * Lets a transaction manager put a session's work into transaction branches, and complete any branch
 * of the same user. It works for as long as the connection is open, even if the session is closed.
 */
final class JmsXaResource implements XAResource {
  private final JmsSession session;
  private final Channel channel;
  private volatile int timeoutSeconds;
  /** The branch that the session last worked in, until the transaction manager starts to complete it. */
  private XaBranch latest;
  /** The thread that started the session's work in the latest branch. Null once that work has ended. */
  private Thread workingThread;

  JmsXaResource(JmsSession session) {
    this.session = session;
    channel = session.channel;
  }

  @Override
  public synchronized void start(Xid xid, int flags) throws XAException {
    XaBranch branch = new XaBranch(channel, idOf(xid));
    checkFlags("start", flags, TMNOFLAGS, TMJOIN, TMRESUME);
    if (workingThread != null) {
      throw XaErrors.of(XAException.XAER_PROTO, "the session still works in the branch " + latest.xid + "; call end first");
    }
    Reply reply = flags == TMNOFLAGS ? branch.start(TimeUnit.SECONDS.toMillis(timeoutSeconds)) : branch.join();
    if (flags == TMNOFLAGS && reply.is("in-use")) {
      throw XaErrors.of(XAException.XAER_DUPID, reply.exception());
    }
    XaErrors.check(reply);
    latest = branch;
    workingThread = Thread.currentThread();
    session.acknowledger.enterBranch(branch.work());
  }

  @Override
  public synchronized void end(Xid xid, int flags) throws XAException {
    String id = idOf(xid);
    checkFlags("end", flags, TMSUCCESS, TMSUSPEND, TMFAIL);
    String failure = flags == TMFAIL ? "the transaction manager gave the transaction up" : null;
    if (workingThread != null && latest.xid.equals(id)) {
      XaErrors.check(endWork(failure));
    } else if (flags == TMSUSPEND) {
      throw XaErrors.of(XAException.XAER_PROTO, "the session does not work in the branch " + id);
    } else { // a suspended branch may be ended without being resumed
      XaBranch suspended = new XaBranch(channel, id);
      XaErrors.check(suspended.join());
      XaErrors.check(suspended.end(failure));
    }
  }

  /**
   * A failure on another thread is a time-out that the application has not noticed. The session then
   * stays in the ended branch, or the rest of the application's work would take effect by itself.
   */
  private Reply endWork(String failure) {
    if (failure == null || workingThread == Thread.currentThread()) {
      session.acknowledger.leaveBranch();
    }
    workingThread = null;
    return latest.end(failure);
  }

  @Override
  public int prepare(Xid xid) throws XAException {
    String id = idOf(xid);
    Reply reply = completeUnprepared(id, () -> XaRequests.sendIdempotent(channel, "prepare", id));
    return "read-only".equals(reply.state) ? XA_RDONLY : XA_OK;
  }

  @Override
  public void commit(Xid xid, boolean onePhase) throws XAException {
    String id = idOf(xid);
    if (onePhase) {
      completeUnprepared(id, () -> XaRequests.commitOnePhase(channel, id));
    } else {
      XaErrors.check(XaRequests.commitPrepared(channel, id));
    }
  }

  private Reply completeUnprepared(String id, Supplier<Reply> request) throws XAException {
    XaBranch own = takeEnded(id);
    Reply lost = own == null ? null : own.lost();
    Reply reply = lost != null ? lost : request.get();
    if (own != null && reply.failed()) {
      session.requeuePrefetched();
    }
    boolean undone = own != null && reply.is("not-found") && own.lost() != null;
    return XaErrors.check(undone ? own.lost() : reply);
  }

  @Override
  public void rollback(Xid xid) throws XAException {
    String id = idOf(xid);
    synchronized (this) {
      if (workingThread != null && latest.xid.equals(id)) {
        endWork("the transaction manager rolled the transaction back");
      }
    }
    XaBranch own = takeEnded(id);
    List<JmsConsumer> paused = session.pauseConsumers();
    Reply reply = XaRequests.sendIdempotent(channel, "rollback", id);
    JmsSession.resume(paused);
    boolean undoneAlready = own != null && own.lost() != null && reply.is("not-found");
    if (!undoneAlready) {
      XaErrors.check(reply);
    }
  }

  /** Forgets and returns the latest branch, if it has that id and its work has ended. Otherwise returns null. */
  private synchronized XaBranch takeEnded(String id) {
    if (latest == null || workingThread != null || !latest.xid.equals(id)) {
      return null;
    }
    XaBranch ended = latest;
    latest = null;
    return ended;
  }

  @Override
  public void forget(Xid xid) throws XAException {
    XaErrors.check(XaRequests.sendIdempotent(channel, "forget", idOf(xid)));
  }

  /** The start of a scan returns every branch. */
  @Override
  public Xid[] recover(int flags) throws XAException {
    checkFlags("recover", flags, TMNOFLAGS, TMSTARTRSCAN, TMENDRSCAN, TMSTARTRSCAN | TMENDRSCAN);
    if ((flags & TMSTARTRSCAN) == 0) {
      return new Xid[0];
    }
    Reply reply = XaErrors.check(XaRequests.sendIdempotent(channel, "recover", null));
    return XaRequests.xidsIn(reply).stream().map(Xids::parse).flatMap(Optional::stream).toArray(Xid[]::new);
  }

  @Override
  public boolean isSameRM(XAResource other) {
    return other instanceof JmsXaResource resource && resource.channel == channel;
  }

  @Override
  public int getTransactionTimeout() {
    return timeoutSeconds;
  }

  @Override
  public boolean setTransactionTimeout(int seconds) throws XAException {
    if (seconds < 0) {
      throw XaErrors.of(XAException.XAER_INVAL, "the timeout is " + seconds + "; it must not be negative");
    }
    timeoutSeconds = seconds;
    return true;
  }

  private static String idOf(Xid xid) throws XAException {
    if (xid == null) {
      throw XaErrors.of(XAException.XAER_INVAL, "the Xid must not be null");
    }
    return Xids.format(xid);
  }

  private static void checkFlags(String method, int flags, int... allowed) throws XAException {
    if (IntStream.of(allowed).noneMatch(one -> one == flags)) {
      throw XaErrors.of(XAException.XAER_INVAL, method + " does not take the flags 0x" + Integer.toHexString(flags));
    }
  }
}
