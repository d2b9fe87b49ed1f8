package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import javax.jms.Destination;
import javax.jms.InvalidDestinationException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageProducer;
import javax.jms.Session;
import javax.jms.TemporaryQueue;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.command.ActiveMQDestination;
import org.junit.Test;
import womp.testing.Await;

/** The client sends only to the temporary destinations of which the broker's advisories have told it. */
public class TemporaryDestinationTest extends Fixture {
  @Test
  public void aResponderThatConnectedFirstCanReply() throws Exception {
    Session responder = session(connect());
    MessageConsumer requests = responder.createConsumer(queue);
    Session requester = session(connect());
    for (int round = 0; round < 20; round++) {
      Destination replyTo = round % 2 == 0 ? requester.createTemporaryQueue() : requester.createTemporaryTopic();
      MessageConsumer replies = requester.createConsumer(replyTo);
      String id = request(requester, replyTo);
      respond(responder, requests);
      assertEquals(id, assertReceives(replies, "in stock").getJMSCorrelationID());
    }
  }

  @Test
  public void aResponderThatConnectsLaterCanReply() throws Exception {
    Session requester = session(connect());
    TemporaryQueue replyTo = requester.createTemporaryQueue();
    String id = request(requester, replyTo);
    Session responder = session(connect());
    respond(responder, responder.createConsumer(queue));
    assertReceives(requester.createConsumer(replyTo, "JMSCorrelationID = '" + id + "'"), "in stock");
  }

  private String request(Session session, Destination replyTo) throws Exception {
    Message request = session.createTextMessage("pears?");
    request.setJMSReplyTo(replyTo);
    session.createProducer(queue).send(request);
    return request.getJMSMessageID();
  }

  private static void respond(Session session, MessageConsumer requests) throws Exception {
    Message request = assertReceives(requests, "pears?");
    Message reply = session.createTextMessage("in stock");
    reply.setJMSCorrelationID(request.getJMSMessageID());
    session.createProducer(request.getJMSReplyTo()).send(reply);
  }

  @Test
  public void otherConnectionsLearnThatOneWasDeletedOrEndedWithItsConnection() throws Exception {
    ActiveMQConnection owner = connect();
    ActiveMQConnection other = connect();
    TemporaryQueue deleted = session(owner).createTemporaryQueue();
    Destination ended = session(owner).createTemporaryTopic();
    Await.until("both are announced", () -> knows(other, deleted) && knows(other, ended));

    deleted.delete();
    Await.until("the deletion is announced", () -> !knows(other, deleted));
    Session session = session(other);
    MessageProducer producer = session.createProducer(ended);
    producer.send(session.createMessage());
    owner.close();
    Await.until("the end is announced", () -> !knows(other, ended));
    assertThrows(InvalidDestinationException.class, () -> producer.send(session.createMessage()));
  }

  private static boolean knows(ActiveMQConnection connection, Destination destination) {
    return !connection.isDeleted((ActiveMQDestination) destination);
  }
}
