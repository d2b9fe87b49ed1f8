package womp.activemq;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.ResourceAllocationException;
import javax.jms.Session;
import org.junit.Before;
import org.junit.Test;
import womp.testing.Await;

/** A program hears of every send that a full queue refuses, however it sends. */
public class LimitTest extends Fixture {
  private String url;
  private Session observer;

  @Before
  public void fillAQueueOfTwo() throws Exception {
    url = closedLater(new OpenWireBroker("<queues><queue name='orders.>' max-messages='2'/></queues>")).url();
    observer = session(connectTo(url));
    send(observer, queue, "pears", "plums");
  }

  @Test
  public void aSendThrowsUntilThereIsRoom() throws Exception {
    assertThrows(ResourceAllocationException.class, () -> send(observer, queue, "refused"));
    Connection consumer = connectTo(url);
    assertReceives(session(consumer).createConsumer(queue), "pears");
    consumer.close();
    send(observer, queue, "figs");
    assertHolds(observer, queue, "plums", "figs");
  }

  @Test
  public void theExceptionListenerHearsOfAnAsynchronousSend() throws Exception {
    BlockingQueue<JMSException> errors = new LinkedBlockingQueue<>();
    Connection connection = connectTo(url + "?jms.useAsyncSend=true");
    connection.setExceptionListener(errors::add);
    send(session(connection), queue, "refused");
    String error = Await.next(errors).getMessage();
    assertTrue(error, error.contains(queue.getPhysicalName()));
    assertHolds(observer, queue, "pears", "plums");
  }

  @Test
  public void aCommitThrowsAndSendsNothing() throws Exception {
    Session session = transactedSession(connectTo(url));
    assertThrows(
        JMSException.class,
        () -> {
          send(session, session.createQueue("invoices"), "fits");
          send(session, queue, "refused");
          session.commit();
        });
    assertHolds(observer, observer.createQueue("invoices"));
    assertHolds(observer, queue, "pears", "plums");
  }
}
