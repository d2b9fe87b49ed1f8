package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.TransactionInProgressRuntimeException;
import jakarta.jms.XAJMSContext;
import java.util.List;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.junit.Test;
import womp.testing.Await;

/** XA behind the simplified API. */
public class XaContextTest extends ContextFixture {
  @Test
  public void aContextReceivesAndSendsInABranch() throws Exception {
    JMSConsumer invoices = context.createConsumer(topic);
    send(queue, "pears");
    try (XAJMSContext xa = factory.createXAContext()) {
      Xid xid = Xids.parse("1:0a:0b").orElseThrow();
      XAResource resource = xa.getXAResource();
      JMSContext work = xa.getContext();
      resource.start(xid, XAResource.TMNOFLAGS);
      String item = work.createConsumer(queue).receiveBody(String.class, Await.TIMEOUT_MILLIS);
      work.createProducer().send(topic, "an invoice for " + item);
      assertThrows(TransactionInProgressRuntimeException.class, work::commit);
      resource.end(xid, XAResource.TMSUCCESS);
      resource.prepare(xid);
      assertEquals(List.of(), drain(invoices));
      resource.commit(xid, false);
    }
    assertEquals(List.of("an invoice for pears"), drain(invoices));
    assertEquals(List.of(), drain(queue));
  }
}
