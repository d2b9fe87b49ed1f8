package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static womp.activemq.InterruptedResource.beforeCommit;
import static womp.activemq.InterruptedResource.beforePrepare;

import com.arjuna.ats.arjuna.common.ObjectStoreEnvironmentBean;
import com.arjuna.ats.arjuna.common.arjPropertyManager;
import com.arjuna.ats.arjuna.common.recoveryPropertyManager;
import com.arjuna.ats.arjuna.recovery.RecoveryManager;
import com.arjuna.ats.internal.arjuna.recovery.AtomicActionRecoveryModule;
import com.arjuna.ats.internal.arjuna.utils.UuidProcessId;
import com.arjuna.ats.internal.jta.recovery.arjunacore.JTANodeNameXAResourceOrphanFilter;
import com.arjuna.ats.internal.jta.recovery.arjunacore.JTATransactionLogXAResourceOrphanFilter;
import com.arjuna.ats.internal.jta.recovery.arjunacore.XARecoveryModule;
import com.arjuna.ats.jta.common.jtaPropertyManager;
import com.arjuna.ats.jta.recovery.XAResourceRecoveryHelper;
import com.arjuna.common.internal.util.propertyservice.BeanPopulator;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.XAConnection;
import jakarta.jms.XAConnectionFactory;
import jakarta.jms.XASession;
import jakarta.transaction.RollbackException;
import jakarta.transaction.TransactionManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.h2.jdbcx.JdbcDataSource;
import org.junit.Before;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import womp.activemq.InterruptedResource.Action;

/**
 * Narayana coordinates a transaction that receives an order, records it in an H2 database and sends an invoice.
 * Either all three happen or none does, whenever the broker is killed.
 */
public class NarayanaTest extends Fixture {
  @ClassRule public static final TemporaryFolder TRANSACTION_LOG = new TemporaryFolder();
  private static TransactionManager transactions;
  private static XARecoveryModule xaRecovery;

  private final ActiveMQQueue invoices = new ActiveMQQueue("invoices");
  private final JdbcDataSource database = new JdbcDataSource();
  private OpenWireBroker broker;

  /** These settings also keep Narayana from opening ports of its own. */
  @BeforeClass
  public static void configureNarayana() throws Exception {
    String log = TRANSACTION_LOG.getRoot().getPath();
    arjPropertyManager.getObjectStoreEnvironmentBean().setObjectStoreDir(log);
    BeanPopulator.getNamedInstance(ObjectStoreEnvironmentBean.class, "communicationStore").setObjectStoreDir(log);
    arjPropertyManager.getCoreEnvironmentBean().setNodeIdentifier("shop");
    arjPropertyManager.getCoreEnvironmentBean().setProcessImplementation(new UuidProcessId());
    arjPropertyManager.getCoordinatorEnvironmentBean().setTransactionStatusManagerEnable(false);
    jtaPropertyManager.getJTAEnvironmentBean().setXaRecoveryNodes(List.of("shop"));
    jtaPropertyManager.getJTAEnvironmentBean().setOrphanSafetyInterval(0);
    jtaPropertyManager
        .getJTAEnvironmentBean()
        .setXaResourceOrphanFilters(
            List.of(new JTATransactionLogXAResourceOrphanFilter(), new JTANodeNameXAResourceOrphanFilter()));
    xaRecovery = new XARecoveryModule();
    recoveryPropertyManager.getRecoveryEnvironmentBean().setRecoveryListener(false);
    recoveryPropertyManager.getRecoveryEnvironmentBean().setRecoveryBackoffPeriod(1);
    recoveryPropertyManager
        .getRecoveryEnvironmentBean()
        .setRecoveryModules(List.of(new AtomicActionRecoveryModule(), xaRecovery));
    RecoveryManager.manager(RecoveryManager.DIRECT_MANAGEMENT);
    transactions = com.arjuna.ats.jta.TransactionManager.transactionManager();
  }

  @Before
  public void placeAnOrder() throws Exception {
    broker = closedLater(new OpenWireBroker(""));
    send(session(connectTo(broker.url())), queue, "pears");
    database.setURL("jdbc:h2:mem:" + queue.getPhysicalName());
    closedLater(database.getConnection()).createStatement().execute("CREATE TABLE sales (item VARCHAR)");
  }

  @Test
  public void aCommitDoesEverythingAndARollbackNothing() throws Exception {
    XAConnection connection = connectXa();
    XASession session = connection.createXASession();
    sell(session, session.getXAResource(), () -> {});
    transactions.rollback();
    connection.close();
    assertNotSold();

    session = connectXa().createXASession();
    sell(session, session.getXAResource(), () -> {});
    transactions.commit();
    assertSold();
  }

  @Test
  public void recoveryCommitsAfterTheBrokerDiedBetweenThePhases() throws Exception {
    XASession session = connectXa().createXASession();
    sell(session, beforeCommit(session.getXAResource(), broker::kill), () -> {});
    transactions.commit();
    assertEquals(List.of("pears"), sales());

    broker.start();
    assertInDoubt();
    broker.crash();
    recover();
    assertSold();
  }

  @Test
  public void recoveryRollsBackAfterTheBrokerDiedAndTheDatabaseRefused() throws Exception {
    XASession session = connectXa().createXASession();
    sell(
        session,
        session.getXAResource(),
        () -> {
          broker.kill();
          throw new XAException(XAException.XA_RBINTEGRITY);
        });
    assertThrows(RollbackException.class, transactions::commit);

    broker.start();
    assertInDoubt();
    recover();
    assertNotSold();
  }

  @Test
  public void aFailoverUrlFinishesTheCommitWithoutRecovery() throws Exception {
    XASession session = connectXa("failover:(" + url(broker) + ")?maxReconnectDelay=100").createXASession();
    sell(session, beforeCommit(session.getXAResource(), broker::crash), () -> {});
    transactions.commit();
    assertSold();
  }

  /** A subclass overrides this method and {@link #url} to test another provider. */
  XAConnectionFactory xaConnectionFactory(String url) {
    return new ActiveMQXAConnectionFactory(url);
  }

  /** Returns the URL at which the provider reaches a broker. */
  String url(OpenWireBroker target) {
    return target.url();
  }

  private XAConnection connectXa() throws Exception {
    return connectXa(url(broker));
  }

  private XAConnection connectXa(String url) throws Exception {
    XAConnection connection = closedLater(xaConnectionFactory(url).createXAConnection());
    connection.start();
    return connection;
  }

  /** Begins a transaction and does its work. The broker is enlisted first, so it is also prepared first. */
  private void sell(XASession session, XAResource brokerResource, Action beforeTheDatabasePrepares) throws Exception {
    javax.sql.XAConnection sql = database.getXAConnection();
    closedLater(sql::close);
    PreparedStatement insert = sql.getConnection().prepareStatement("INSERT INTO sales VALUES (?)");
    MessageConsumer orders = session.createConsumer(queue);
    transactions.begin();
    transactions.getTransaction().enlistResource(brokerResource);
    transactions.getTransaction().enlistResource(beforePrepare(sql.getXAResource(), beforeTheDatabasePrepares));
    String item = text(receive(orders));
    insert.setString(1, item);
    insert.execute();
    send(session, invoices, "an invoice for " + item);
  }

  /** Runs Narayana's recovery once, on a new connection to the broker. */
  private void recover() throws Exception {
    XAResource resource = connectXa().createXASession().getXAResource();
    XAResourceRecoveryHelper helper =
        new XAResourceRecoveryHelper() {
          @Override
          public boolean initialise(String unused) {
            return true;
          }

          @Override
          public XAResource[] getXAResources() {
            return new XAResource[] {resource};
          }
        };
    xaRecovery.addXAResourceRecoveryHelper(helper);
    RecoveryManager.manager().scan();
    xaRecovery.removeXAResourceRecoveryHelper(helper);
  }

  /** Asserts that the broker has a prepared transaction, and that nobody can take its order or its invoice. */
  private void assertInDoubt() throws Exception {
    assertEquals(1, preparedTransactions());
    Session puller = session(connectTo(broker.url() + "?jms.prefetchPolicy.all=0"));
    assertNull(puller.createConsumer(queue).receiveNoWait());
    assertNull(puller.createConsumer(invoices).receiveNoWait());
    puller.close();
  }

  private void assertSold() throws Exception {
    assertEquals(0, preparedTransactions());
    assertEquals(List.of("pears"), sales());
    broker.crash();
    Session observer = session(connectTo(broker.url()));
    assertHolds(observer, queue);
    assertHolds(observer, invoices, "an invoice for pears");
  }

  private void assertNotSold() throws Exception {
    assertEquals(0, preparedTransactions());
    assertEquals(List.of(), sales());
    Session observer = connectTo(broker.url()).createSession(false, Session.CLIENT_ACKNOWLEDGE);
    assertHolds(observer, invoices);
    assertReceives(observer.createConsumer(queue), "pears");
    observer.close();
  }

  private int preparedTransactions() throws Exception {
    return connectXa().createXASession().getXAResource().recover(XAResource.TMSTARTRSCAN).length;
  }

  private List<String> sales() throws Exception {
    try (java.sql.Connection sql = database.getConnection();
        ResultSet rows = sql.createStatement().executeQuery("SELECT item FROM sales")) {
      List<String> items = new ArrayList<>();
      while (rows.next()) {
        items.add(rows.getString(1));
      }
      return items;
    }
  }
}
