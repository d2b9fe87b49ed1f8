package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import org.junit.Test;
import womp.testing.Await;

/** The ways to read a queue. */
public class QueueTest extends Fixture {
  private static final String PULL = "jms.prefetchPolicy.all=0";

  @Test
  public void aPullConsumerIsToldWhenThereIsNothing() throws Exception {
    Session session = session(connect(PULL));
    MessageConsumer consumer = session.createConsumer(queue);
    assertNull(consumer.receiveNoWait());
    assertNull(consumer.receive(1));
    Future<Message> waiting = Await.blocked(consumer::receive);
    send(session(connect()), queue, "pears", "plums");
    assertEquals("pears", text(waiting.get()));
    assertEquals("plums", text(consumer.receiveNoWait()));
  }

  @Test
  public void aPullConsumerHoldsNoMessageThatItDidNotAskFor() throws Exception {
    Session session = session(connect(PULL));
    MessageConsumer first = session.createConsumer(queue);
    MessageConsumer second = session.createConsumer(queue);
    assertNull(first.receive(1));
    send(session, queue, numbers(0, 5));
    assertReceives(second, "0", "1");
    assertReceives(first, "2");
    assertReceives(second, "3", "4");
  }

  @Test
  public void aBrowserSeesTheWholeQueueWithAnyPrefetchAndTakesNothing() throws Exception {
    Session session = session(connect());
    assertHolds(session, queue);
    send(session, queue, numbers(0, 25));
    for (int prefetch : List.of(0, 1, 4, 500)) {
      assertHolds(session(connect("jms.prefetchPolicy.all=" + prefetch)), queue, numbers(0, 25));
    }
    assertEquals(1, assertReceives(session.createConsumer(queue), numbers(0, 25)).getIntProperty("JMSXDeliveryCount"));
  }

  @Test
  public void anExclusiveConsumerGetsEverythingUntilItCloses() throws Exception {
    Session session = session(connect());
    Queue exclusive = session.createQueue(queue.getPhysicalName() + "?consumer.exclusive=true");
    MessageConsumer active = session.createConsumer(exclusive);
    MessageConsumer standby = session(connect()).createConsumer(exclusive);
    send(session, queue, numbers(0, 10));
    assertReceives(active, numbers(0, 6));
    active.close();
    assertReceives(standby, numbers(6, 10));
  }

  @Test
  public void eachGroupGoesToOneConsumerInOrder() throws Exception {
    record Arrival(int consumer, Message message) {}
    int groups = 6;
    int groupSize = 5;
    BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
    for (int consumer : List.of(1, 2)) {
      connect()
          .createSession(false, Session.CLIENT_ACKNOWLEDGE)
          .createConsumer(queue)
          .setMessageListener(message -> arrivals.add(new Arrival(consumer, message)));
    }
    Session session = session(connect());
    MessageProducer producer = session.createProducer(queue);
    for (int i = 0; i < groups * groupSize; i++) {
      Message message = session.createTextMessage(Integer.toString(i % groupSize));
      message.setStringProperty("JMSXGroupID", "customer " + i / groupSize);
      producer.send(message);
    }

    Map<String, Integer> owners = new HashMap<>();
    Map<String, List<String>> texts = new HashMap<>();
    for (int i = 0; i < groups * groupSize; i++) {
      Arrival arrival = Await.next(arrivals);
      String group = arrival.message.getStringProperty("JMSXGroupID");
      owners.putIfAbsent(group, arrival.consumer);
      assertEquals(group, (int) owners.get(group), arrival.consumer);
      texts.computeIfAbsent(group, first -> new ArrayList<>()).add(text(arrival.message));
    }
    texts.forEach((group, received) -> assertEquals(group, List.of(numbers(0, groupSize)), received));
    assertEquals("consumers that got a group", 2, owners.values().stream().distinct().count());
  }

  @Test
  public void aCompositeReachesEachMemberAndAWildcardReadsThem() throws Exception {
    Session session = session(connect());
    String name = queue.getPhysicalName();
    send(session, session.createQueue(name + ".north," + name + ".south"), "pears");
    assertHolds(session, session.createQueue(name + ".south"), "pears");
    assertReceives(session.createConsumer(session.createQueue(name + ".*")), "pears", "pears");
  }

  @Test
  public void aRepeatedWildcardMeansTheSameAsOne() throws Exception {
    Session session = session(connect());
    send(session, queue, "pears");
    assertReceives(session.createConsumer(session.createQueue(queue.getPhysicalName() + ".>.>.>")), "pears");
  }
}
