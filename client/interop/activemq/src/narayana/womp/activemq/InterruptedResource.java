package womp.activemq;

import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;

/** Passes every call on to a resource, but lets a test act just before one phase of the commit. */
record InterruptedResource(XAResource resource, Action beforePrepare, Action beforeCommit) implements XAResource {
  interface Action {
    void run() throws Exception;
  }

  static XAResource beforePrepare(XAResource resource, Action action) {
    return new InterruptedResource(resource, action, () -> {});
  }

  static XAResource beforeCommit(XAResource resource, Action action) {
    return new InterruptedResource(resource, () -> {}, action);
  }

  private static void run(Action action) throws XAException {
    try {
      action.run();
    } catch (XAException vote) {
      throw vote;
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public int prepare(Xid xid) throws XAException {
    run(beforePrepare);
    return resource.prepare(xid);
  }

  @Override
  public void commit(Xid xid, boolean onePhase) throws XAException {
    run(beforeCommit);
    resource.commit(xid, onePhase);
  }

  @Override
  public void start(Xid xid, int flags) throws XAException {
    resource.start(xid, flags);
  }

  @Override
  public void end(Xid xid, int flags) throws XAException {
    resource.end(xid, flags);
  }

  @Override
  public void rollback(Xid xid) throws XAException {
    resource.rollback(xid);
  }

  @Override
  public void forget(Xid xid) throws XAException {
    resource.forget(xid);
  }

  @Override
  public Xid[] recover(int flags) throws XAException {
    return resource.recover(flags);
  }

  @Override
  public boolean isSameRM(XAResource other) throws XAException {
    return resource.isSameRM(other);
  }

  @Override
  public int getTransactionTimeout() throws XAException {
    return resource.getTransactionTimeout();
  }

  @Override
  public boolean setTransactionTimeout(int seconds) throws XAException {
    return resource.setTransactionTimeout(seconds);
  }
}
