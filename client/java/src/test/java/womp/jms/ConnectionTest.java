package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import javax.jms.Connection;
import javax.jms.IllegalStateException;
import javax.jms.InvalidClientIDException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.QueueBrowser;
import javax.jms.QueueConnection;
import javax.jms.QueueSession;
import javax.jms.Session;
import javax.jms.TopicSession;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;

/** 4.3, connections; 4.4.1, closing; 4.11, the methods of the other domain. */
public class ConnectionTest extends JmsFixture {
  @Test
  public void aClientIdIsSetOnceAndHeldByOneConnection() throws Exception {
    String id = Broker.name("client");
    Connection first = closedLater(factory.createConnection());
    assertNull(first.getClientID());
    assertThrows(InvalidClientIDException.class, () -> first.setClientID(""));
    first.setClientID(id);
    assertEquals(id, first.getClientID());
    assertThrows(IllegalStateException.class, () -> first.setClientID("another"));
    Connection second = closedLater(factory.createConnection());
    assertThrows(InvalidClientIDException.class, () -> second.setClientID(id));
    first.close();
    second.setClientID(id);
    factory.setClientID(id);
    assertThrows(InvalidClientIDException.class, factory::createConnection);
    second.close();
    assertThrows(IllegalStateException.class, () -> closedLater(factory.createConnection()).setClientID("mine"));
  }

  @Test
  public void aClientIdComesBeforeAnyOtherAction() throws Exception {
    for (int action = 0; action < 3; action++) {
      Connection used = closedLater(factory.createConnection());
      Action opening = () -> session(used, Session.AUTO_ACKNOWLEDGE);
      List.<Action>of(used::start, opening, () -> used.setExceptionListener(e -> {})).get(action).run();
      assertThrows(IllegalStateException.class, () -> used.setClientID("late"));
    }
  }

  @Test
  public void nothingIsDeliveredUnlessItIsStarted() throws Exception {
    Connection idle = closedLater(factory.createConnection());
    Session own = session(idle, Session.AUTO_ACKNOWLEDGE);
    MessageConsumer receiver = own.createConsumer(queue);
    MessageConsumer subscriber = own.createConsumer(topic);
    for (int round = 0; round < 2; round++) {
      own.createProducer(queue).send(own.createTextMessage("q"));
      own.createProducer(topic).send(own.createTextMessage("t"));
      assertNull(receiver.receive(10));
      assertNull(subscriber.receiveNoWait());
      FutureTask<Message> waiting = Await.blocked(receiver::receive);
      idle.start();
      idle.start();
      assertEquals("q", text(waiting.get()));
      assertEquals(List.of("t"), drain(subscriber));
      idle.stop();
      idle.stop();
    }
  }

  @Test
  public void aStoppedConnectionKeepsNoMessagesFromOthers() throws Exception {
    Connection other = started(factory);
    BlockingQueue<Message> received = new LinkedBlockingQueue<>();
    session(other, Session.AUTO_ACKNOWLEDGE).createConsumer(queue).setMessageListener(received::add);
    other.stop();
    send(queue, "a", "b");
    assertEquals("a", text(next(session.createConsumer(queue))));
    other.start();
    assertEquals("b", text(Await.next(received)));
  }

  @Test
  public void stoppingAndClosingWaitForAListenerWhichKeepsFullService() throws Exception {
    for (int way = 0; way < 4; way++) {
      Connection own = started(factory);
      Session listening = session(own, Session.AUTO_ACKNOWLEDGE);
      MessageConsumer consumer = listening.createConsumer(topic);
      CountDownLatch entered = new CountDownLatch(1);
      CountDownLatch release = new CountDownLatch(1);
      consumer.setMessageListener(
          listener(
              message -> {
                entered.countDown();
                release.await();
                listening.createProducer(queue).send(message);
              }));
      send(topic, "running", "waiting");
      entered.await();
      Action ending = List.<Action>of(own::stop, own::close, listening::close, consumer::close).get(way);
      FutureTask<Void> ended = Await.blocked(task(ending));
      assertFalse(ended.isDone());
      release.countDown();
      ended.get();
      assertEquals(List.of("running"), drain(queue));
      own.close();
    }
  }

  @Test
  public void closingEndsAPendingReceiveWithNull() throws Exception {
    for (int way = 0; way < 3; way++) {
      Connection own = started(factory);
      Session receiving = session(own, Session.AUTO_ACKNOWLEDGE);
      MessageConsumer consumer = receiving.createConsumer(queue);
      FutureTask<Message> waiting = Await.blocked(consumer::receive);
      List.<Action>of(own::close, receiving::close, consumer::close).get(way).run();
      assertNull(waiting.get());
    }
    send(queue, "m");
    assertEquals(List.of("m"), drain(queue));
  }

  @Test
  public void closingRollsBackAndAcknowledgesNothing() throws Exception {
    send(queue, "a", "b");
    Connection own = started(factory);
    Session transacted = session(own, Session.SESSION_TRANSACTED);
    next(transacted.createConsumer(queue));
    transacted.createProducer(queue).send(transacted.createTextMessage("dropped"));
    Message held = next(session(own, Session.CLIENT_ACKNOWLEDGE).createConsumer(queue));
    own.close();
    own.close();
    assertThrows(IllegalStateException.class, held::acknowledge);
    assertEquals("b", text(held));
    assertEquals(List.of("a*", "b*"), drain(queue));
  }

  @Test
  public void everyMethodOfAClosedObjectButCloseThrows() throws Exception {
    MessageConsumer consumer = session.createConsumer(queue);
    QueueBrowser browser = session.createBrowser(queue);
    consumer.close();
    browser.close();
    producer.close();
    Session other = session(Session.AUTO_ACKNOWLEDGE);
    List<Object> children =
        List.of(other.createConsumer(topic), other.createProducer(topic), other.createBrowser(queue));
    for (Object closed : List.of(consumer, browser, producer)) {
      assertEquals(List.of(), methodsThatWork(closed));
    }
    connection.close();
    for (Object closed : List.of(connection, other, children.get(0), children.get(1), children.get(2))) {
      assertEquals(List.of(), methodsThatWork(closed));
    }
  }

  private static List<Method> methodsThatWork(Object closed) throws Exception {
    List<Method> working = new ArrayList<>();
    for (Class<?> type : closed.getClass().getInterfaces()) {
      for (Method method : type.getMethods()) {
        Object[] zeros =
            Arrays.stream(method.getParameterTypes()).map(t -> Array.get(Array.newInstance(t, 1), 0)).toArray();
        try {
          method.invoke(closed, zeros);
          if (!List.of("close", "run").contains(method.getName())) {
            working.add(method);
          }
        } catch (InvocationTargetException e) {
          if (!(e.getCause() instanceof IllegalStateException) || method.getName().equals("close")) {
            working.add(method);
          }
        }
      }
    }
    return working;
  }

  @Test
  public void aSessionOfOneDomainRefusesTheOthersMethods() throws Exception {
    QueueConnection queues = closedLater(factory.createQueueConnection());
    QueueSession forQueues = queues.createQueueSession(false, Session.AUTO_ACKNOWLEDGE);
    TopicSession forTopics = closedLater(factory.createTopicConnection()).createTopicSession(true, 0);
    for (Action action :
        List.<Action>of(
            () -> queues.createDurableConnectionConsumer(topic, "s", null, null, 1),
            () -> forQueues.createDurableSubscriber(topic, "s"),
            forQueues::createTemporaryTopic,
            () -> forQueues.createTopic("t"),
            () -> forQueues.unsubscribe("s"),
            () -> forTopics.createBrowser(queue),
            () -> forTopics.createQueue("q"),
            forTopics::createTemporaryQueue)) {
      assertThrows(IllegalStateException.class, action::run);
    }
  }

  @Test
  public void aSessionReportsItsMode() throws Exception {
    assertEquals("1.1", connection.getMetaData().getJMSVersion());
    for (Map.Entry<Boolean, Integer> mode :
        Map.of(true, Session.SESSION_TRANSACTED, false, Session.CLIENT_ACKNOWLEDGE).entrySet()) {
      Session made = connection.createSession(mode.getKey(), Session.CLIENT_ACKNOWLEDGE);
      assertEquals(mode, Map.entry(made.getTransacted(), made.getAcknowledgeMode()));
    }
    assertThrows(JMSException.class, () -> connection.createSession(false, 9));
  }
}
