package womp.activemq;

import static org.junit.Assert.assertNull;

import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Session;
import org.apache.activemq.ScheduledMessage;
import org.junit.Test;

/** The properties with which a program tells ActiveMQ's scheduler what to do. */
public class ScheduleTest extends Fixture {
  @Test
  public void aDelayHoldsAMessageBack() throws Exception {
    Session session = session(connect("jms.prefetchPolicy.all=0"));
    Message later = session.createTextMessage("in an hour");
    later.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_DELAY, 3_600_000);
    session.createProducer(queue).send(later);
    send(session, queue, "now");

    MessageConsumer consumer = session.createConsumer(queue);
    assertReceives(consumer, "now");
    assertNull(consumer.receiveNoWait());
  }

  /** A failover: client discards a message whose id it has seen, so each firing needs an id of its own. */
  @Test
  public void aFailoverClientReceivesEveryRepetition() throws Exception {
    Session session = session(connectTo("failover:(" + OpenWireBroker.shared().url() + ")"));
    MessageConsumer consumer = session.createConsumer(queue);
    Message repeated = session.createTextMessage("tick");
    repeated.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_PERIOD, 100);
    repeated.setIntProperty(ScheduledMessage.AMQ_SCHEDULED_REPEAT, 2);
    session.createProducer(queue).send(repeated);
    assertReceives(consumer, "tick", "tick", "tick");
  }
}
