package womp.jms;

import static java.nio.charset.StandardCharsets.UTF_8;
import static javax.transaction.xa.XAResource.TMFAIL;
import static javax.transaction.xa.XAResource.TMJOIN;
import static javax.transaction.xa.XAResource.TMNOFLAGS;
import static javax.transaction.xa.XAResource.TMRESUME;
import static javax.transaction.xa.XAResource.TMSTARTRSCAN;
import static javax.transaction.xa.XAResource.TMSUCCESS;
import static javax.transaction.xa.XAResource.TMSUSPEND;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TransactionInProgressException;
import javax.jms.TransactionRolledBackException;
import javax.jms.XAConnection;
import javax.jms.XASession;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.junit.Before;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Proxy;

/** XA sessions, with the test as the transaction manager. */
public class XaTest extends JmsFixture {
  private final Queue invoices = new WompQueue(Broker.name("invoices"));
  private final Xid xid = newXid();
  private XAConnection xaConnection;
  private XASession xa;
  private XAResource resource;

  private static Xid newXid() {
    return Xids.parse("-7:" + HexFormat.of().formatHex(Broker.name("global").getBytes(UTF_8)) + ":00ff").orElseThrow();
  }

  @Before
  public void openAnXaSession() throws Exception {
    connectTo(Broker.shared().address());
  }

  private void connectTo(String address) throws JMSException {
    xaConnection = closedLater(factoryFor(address).createXAConnection());
    xaConnection.start();
    xa = xaConnection.createXASession();
    resource = xa.getXAResource();
  }

  private static void send(Session through, Destination to, String text) throws JMSException {
    through.createProducer(to).send(through.createTextMessage(text));
  }

  /** Receives an order and sends its invoice, in the test's branch. */
  private void sell() throws Exception {
    send(xa, queue, "order");
    resource.start(xid, TMNOFLAGS);
    next(xa.createConsumer(queue));
    send(xa, invoices, "invoice");
    resource.end(xid, TMSUCCESS);
  }

  private void assertQueues(List<String> wantedOrders, List<String> wantedInvoices) throws JMSException {
    assertEquals(List.of(wantedOrders, wantedInvoices), List.of(drain(queue), drain(invoices)));
  }

  private static void assertCode(int code, ThrowingRunnable call) {
    XAException failure = assertThrows(XAException.class, call);
    assertEquals(failure.getMessage(), code, failure.errorCode);
  }

  @Test
  public void aPreparedBranchTakesEffectAtItsCommitEvenIfTheSessionIsClosed() throws Exception {
    sell();
    xa.close();
    assertEquals(XAResource.XA_OK, resource.prepare(xid));
    assertQueues(List.of(), List.of());
    resource.commit(xid, false);
    assertQueues(List.of(), List.of("invoice"));
    assertCode(XAException.XAER_NOTA, () -> resource.commit(xid, false));
  }

  @Test
  public void aBranchCommitsInOnePhaseAndAnEmptyBranchIsReadOnly() throws Exception {
    sell();
    resource.commit(xid, true);
    assertQueues(List.of(), List.of("invoice"));
    Xid empty = newXid();
    resource.start(empty, TMNOFLAGS);
    resource.end(empty, TMSUCCESS);
    assertEquals(XAResource.XA_RDONLY, resource.prepare(empty));
  }

  @Test
  public void afterARollbackThePrefetchedMessagesDoNotOvertake() throws Exception {
    MessageConsumer subscriber = xa.createConsumer(topic);
    send(topic, "1", "2", "3");
    resource.start(xid, TMNOFLAGS);
    next(subscriber);
    send(xa, invoices, "invoice");
    resource.end(xid, TMSUCCESS);
    resource.rollback(xid);
    assertEquals(List.of("1*", "2", "3"), drain(subscriber));
    assertEquals(List.of(), drain(invoices));
  }

  @Test
  public void anotherConnectionRecoversAPreparedBranchAfterACrash() throws Exception {
    try (Broker broker = new Broker("")) {
      connectTo(broker.address());
      sell();
      resource.prepare(xid);
      xaConnection.close();
      broker.crash();

      connectTo(broker.address());
      assertEquals(List.of(xid), List.of(resource.recover(TMSTARTRSCAN)));
      assertEquals(List.of(), List.of(resource.recover(TMNOFLAGS)));
      resource.commit(xid, false);
      assertEquals(List.of("invoice"), drain(xa.createConsumer(invoices)));
      assertEquals(List.of(), drain(xa.createConsumer(queue)));
      xaConnection.close();
    }
  }

  @Test
  public void lostRepliesToPrepareAndCommitChangeNothing() throws Exception {
    try (Proxy proxy = new Proxy(Broker.shared())) {
      connectTo(proxy.address());
      sell();
      proxy.loseReply("<command>XA</command>");
      assertEquals(XAResource.XA_OK, resource.prepare(xid));
      proxy.loseReply("<command>XA</command>");
      resource.commit(xid, false);
      assertEquals(3, proxy.connections());
      assertQueues(List.of(), List.of("invoice"));
    }
  }

  @Test
  public void aLostConnectionRollsBackABranchThatIsNotPrepared() throws Exception {
    try (Proxy proxy = new Proxy(Broker.shared())) {
      connectTo(proxy.address());
      send(queue, "order");
      resource.start(xid, TMNOFLAGS);
      next(xa.createConsumer(queue));
      proxy.loseRequest("invoice");
      assertThrows(TransactionRolledBackException.class, () -> send(xa, invoices, "invoice"));
      assertCode(XAException.XA_RBROLLBACK, () -> resource.end(xid, TMSUCCESS));
      assertCode(XAException.XA_RBROLLBACK, () -> resource.commit(xid, true));
      assertEquals("order*", text(next(session.createConsumer(queue))));
      assertEquals(List.of(), drain(invoices));
    }
  }

  @Test
  public void aLostReplyToAOnePhaseCommitIsNotReportedAsARollback() throws Exception {
    try (Proxy proxy = new Proxy(Broker.shared())) {
      connectTo(proxy.address());
      sell();
      proxy.loseReply("<command>XA</command>");
      assertCode(XAException.XAER_RMFAIL, () -> resource.commit(xid, true));
      assertQueues(List.of(), List.of("invoice"));
    }
  }

  @Test
  public void sessionsJoinSuspendAndResumeABranch() throws Exception {
    XASession second = xaConnection.createXASession();
    assertTrue(resource.isSameRM(second.getXAResource()));
    resource.start(xid, TMNOFLAGS);
    send(xa, invoices, "started");
    resource.end(xid, TMSUSPEND);
    send(xa, invoices, "outside");
    second.getXAResource().start(xid, TMJOIN);
    send(second, invoices, "joined");
    second.getXAResource().end(xid, TMSUCCESS);
    resource.start(xid, TMRESUME);
    send(xa, invoices, "resumed");
    resource.end(xid, TMSUSPEND);
    resource.end(xid, TMSUCCESS);
    assertEquals(List.of("outside"), drain(invoices));
    resource.commit(xid, true);
    assertEquals(List.of("started", "joined", "resumed"), drain(invoices));
  }

  @Test
  public void afterATimeOutOnAnotherThreadNoWorkEscapesTheTransaction() throws Exception {
    send(queue, "order");
    resource.start(xid, TMNOFLAGS);
    Await.inBackground(task(() -> resource.end(xid, TMFAIL))).get();
    Await.inBackground(task(() -> resource.rollback(xid))).get();
    MessageConsumer consumer = xa.createConsumer(queue);
    next(consumer);
    assertThrows(TransactionRolledBackException.class, () -> send(xa, invoices, "invoice"));

    Xid again = newXid();
    resource.start(again, TMNOFLAGS);
    assertEquals("order*", text(next(consumer)));
    resource.end(again, TMSUCCESS);
    resource.commit(again, true);
    assertQueues(List.of(), List.of());
  }

  @Test
  public void aBranchThatAListenerStartsHoldsTheListenersMessage() throws Exception {
    MessageConsumer consumer = xa.createConsumer(queue);
    FutureTask<Void> work =
        new FutureTask<>(
            task(
                () -> {
                  resource.start(xid, TMNOFLAGS);
                  resource.end(xid, TMSUCCESS);
                  consumer.close();
                }));
    consumer.setMessageListener(message -> work.run());
    send(queue, "order");
    work.get();
    resource.rollback(xid);
    assertEquals(List.of("order*"), drain(queue));
  }

  @Test
  public void eachMistakeHasItsErrorCode() throws Exception {
    assertCode(XAException.XAER_NOTA, () -> resource.start(xid, TMJOIN));
    assertCode(XAException.XAER_NOTA, () -> resource.rollback(xid));
    assertCode(XAException.XAER_INVAL, () -> resource.start(xid, TMFAIL));
    assertCode(XAException.XAER_INVAL, () -> resource.prepare(null));
    resource.start(xid, TMNOFLAGS);
    assertCode(XAException.XAER_PROTO, () -> resource.start(newXid(), TMNOFLAGS));
    assertCode(XAException.XAER_DUPID, () -> xaConnection.createXASession().getXAResource().start(xid, TMNOFLAGS));
    assertThrows(TransactionInProgressException.class, xa::commit);
    send(xa, invoices, "invoice");
    resource.end(xid, TMFAIL);
    assertCode(XAException.XA_RBROLLBACK, () -> resource.prepare(xid));
    assertFalse(resource.isSameRM(closedLater(factory.createXAConnection()).createXASession().getXAResource()));
  }

  @Test
  public void anIdThatIsNoXidIsLeftToItsOwner() {
    for (String id : List.of("order-7", "1:abc:00", "1:AB:00", "4294967297:00:00", "01:00:00")) {
      assertEquals(id, Optional.empty(), Xids.parse(id));
    }
  }
}
