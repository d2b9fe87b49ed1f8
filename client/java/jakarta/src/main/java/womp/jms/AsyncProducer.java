package womp.jms;

import jakarta.jms.CompletionListener;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import java.util.concurrent.CompletableFuture;
import womp.internal.Reply;

/** A producer that can also send without waiting, and tell a listener when the server has confirmed. */
final class AsyncProducer extends JmsProducer {
  AsyncProducer(JmsSession session, Destination destination) throws JMSException {
    super(session, destination);
  }

  @Override
  public void send(Message message, CompletionListener listener) throws JMSException {
    send(message, getDeliveryMode(), getPriority(), getTimeToLive(), listener);
  }

  @Override
  public void send(Message message, int mode, int priority, long timeToLive, CompletionListener listener)
      throws JMSException {
    sendAsync(encode(ownDestination(), message, mode, priority, timeToLive), listener);
  }

  @Override
  public void send(Destination to, Message message, CompletionListener listener) throws JMSException {
    send(to, message, getDeliveryMode(), getPriority(), getTimeToLive(), listener);
  }

  @Override
  public void send(
      Destination to, Message message, int mode, int priority, long timeToLive, CompletionListener listener)
      throws JMSException {
    checkHasNoDestination();
    sendAsync(encode(to, message, mode, priority, timeToLive), listener);
  }

  private void sendAsync(OutgoingMessage outgoing, CompletionListener listener) throws JMSException {
    if (listener == null) {
      throw new IllegalArgumentException("the CompletionListener must not be null");
    }
    if (session.acknowledger.transaction() != null) {
      sendInTransaction(outgoing, listener);
      return;
    }
    // The completion comes first, so that a send that a closing session refuses never leaves.
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    session.completions.add(() -> complete(outgoing, reply.join(), listener));
    session.channel.putPipelined(outgoing.put, reply::complete);
  }

  /** Waits for the reply, which in a transaction needs no sync. */
  private void sendInTransaction(OutgoingMessage outgoing, CompletionListener listener) throws JMSException {
    Reply reply = sendAndConfirm(outgoing);
    session.completions.add(() -> complete(outgoing, reply, listener));
  }

  private static void complete(OutgoingMessage outgoing, Reply reply, CompletionListener listener) {
    if (reply != null && reply.failed()) {
      listener.onException(outgoing.message, Errors.of(reply.exception()));
      return;
    }
    try {
      outgoing.setHeaders(reply);
    } catch (JMSException e) {
      listener.onException(outgoing.message, e);
      return;
    }
    listener.onCompletion(outgoing.message);
  }
}
