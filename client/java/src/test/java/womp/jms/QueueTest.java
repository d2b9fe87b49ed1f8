package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.jms.Connection;
import javax.jms.Destination;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.QueueRequestor;
import javax.jms.QueueSession;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;
import javax.jms.TopicRequestor;
import javax.jms.TopicSession;
import org.junit.Test;

/** Chapter 5, point to point; 4.4.3, temporary destinations; and the requestors. */
public class QueueTest extends JmsFixture {
  @Test
  public void anIdleReceiverKeepsNothingFromAnother() throws Exception {
    MessageConsumer idle = session(started(factory), Session.AUTO_ACKNOWLEDGE).createConsumer(queue);
    assertNull(idle.receive(1));
    send(queue, "a", "b", "c");
    assertEquals("a", text(next(idle)));
    assertEquals(List.of("b", "c"), drain(queue));
  }

  @Test
  public void aNameIsKeptAsGivenAndABadOneRefused() throws Exception {
    for (String name : List.of("jms/梨 & " + queue.getQueueName(), "/topic/" + queue.getQueueName())) {
      Queue named = session.createQueue(name);
      send(named, "m");
      assertEquals(name, ((Queue) next(session.createConsumer(named)).getJMSDestination()).getQueueName());
    }
    assertNotEquals(session.createQueue("same"), session.createTopic("same"));
    for (Action action :
        List.<Action>of(
            () -> session.createQueue(null),
            () -> session.createConsumer(null),
            () -> session.createBrowser(null),
            () -> session.createDurableSubscriber(null, "s"),
            () -> send(null, "m"),
            () -> send(new Destination() {}, "m"),
            () -> send(session.createQueue("a..b"), "m"),
            () -> session.createConsumer(session.createTopic("a..b")))) {
      assertThrows(InvalidDestinationException.class, action::run);
    }
  }

  @Test
  public void aBrowserListsWhatWaitsAcrossPagesAndTakesNothing() throws Exception {
    Session batch = session(Session.SESSION_TRANSACTED);
    MessageProducer sender = batch.createProducer(queue);
    List<String> texts = IntStream.range(0, 250).mapToObj(Integer::toString).toList();
    for (String text : texts) {
      sender.send(batch.createTextMessage(text));
    }
    batch.commit();
    next(batch.createConsumer(queue));
    QueueBrowser browser = session.createBrowser(queue);
    assertEquals(queue, browser.getQueue());
    assertNull(browser.getMessageSelector());
    List<String> listed = new ArrayList<>();
    for (Object message : list(browser.getEnumeration())) {
      listed.add(text((Message) message));
    }
    assertEquals(texts.subList(1, 250), listed);
    assertEquals(listed, drain(queue));
    assertFalse(browser.getEnumeration().hasMoreElements());
  }

  @Test
  public void anyoneSendsToATemporaryDestinationButOnlyItsConnectionReceives() throws Exception {
    Connection owner = started(factory);
    Session own = session(owner, Session.AUTO_ACKNOWLEDGE);
    List<Destination> temporaries = List.of(own.createTemporaryQueue(), own.createTemporaryTopic());
    own.close();
    for (Destination temporary : temporaries) {
      MessageConsumer consumer = session(owner, Session.AUTO_ACKNOWLEDGE).createConsumer(temporary);
      send(temporary, "m");
      assertEquals(temporary, next(consumer).getJMSDestination());
      assertThrows(InvalidDestinationException.class, () -> session.createConsumer(temporary));
    }
    owner.close();
    temporaries.forEach(gone -> assertThrows(InvalidDestinationException.class, () -> send(gone, "m")));
  }

  @Test
  public void aTemporaryDestinationIsDeletedOnlyWithoutConsumers() throws Exception {
    TemporaryQueue temporaryQueue = session.createTemporaryQueue();
    TemporaryTopic temporaryTopic = session.createTemporaryTopic();
    Map<Destination, Action> deletions =
        Map.of(temporaryQueue, temporaryQueue::delete, temporaryTopic, temporaryTopic::delete);
    for (Map.Entry<Destination, Action> deletion : deletions.entrySet()) {
      Destination temporary = deletion.getKey();
      MessageConsumer consumer = session(Session.CLIENT_ACKNOWLEDGE).createConsumer(temporary);
      send(temporary, "held", "left");
      Message held = next(consumer);
      assertThrows(JMSException.class, deletion.getValue()::run);
      consumer.close();
      deletion.getValue().run();
      held.acknowledge();
      assertThrows(InvalidDestinationException.class, () -> send(temporary, "m"));
      assertThrows(InvalidDestinationException.class, () -> session.createConsumer(temporary));
    }
  }

  @Test
  public void requestorsGetTheirAnswers() throws Exception {
    Session serving = session(started(factory), Session.AUTO_ACKNOWLEDGE);
    MessageProducer answers = serving.createProducer(null);
    Handler answer = request -> answers.send(request.getJMSReplyTo(), serving.createTextMessage("re " + text(request)));
    for (Destination from : List.of(queue, topic)) {
      serving.createConsumer(from).setMessageListener(listener(answer));
    }
    QueueRequestor ofQueue = new QueueRequestor((QueueSession) session(Session.AUTO_ACKNOWLEDGE), queue);
    TopicRequestor ofTopic = new TopicRequestor((TopicSession) session(Session.AUTO_ACKNOWLEDGE), topic);
    for (String question : List.of("a", "b")) {
      assertEquals("re " + question, text(ofQueue.request(session.createTextMessage(question))));
      assertEquals("re " + question, text(ofTopic.request(session.createTextMessage(question))));
    }
    ofQueue.close();
    ofTopic.close();
  }

  @Test
  public void anInterruptedReceiveLosesNothing() throws Exception {
    MessageConsumer consumer = session.createConsumer(queue);
    Thread.currentThread().interrupt();
    assertThrows(JMSException.class, consumer::receive);
    assertTrue(Thread.interrupted());
    send(queue, "m");
    assertEquals("m", text(next(consumer)));
  }
}
