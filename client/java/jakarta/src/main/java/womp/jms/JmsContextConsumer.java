package womp.jms;

import jakarta.jms.JMSConsumer;
import jakarta.jms.Message;
import jakarta.jms.MessageListener;

/** A consumer, behind the simplified API. */
final class JmsContextConsumer implements JMSConsumer {
  private final JmsConsumer consumer;

  JmsContextConsumer(JmsConsumer consumer) {
    this.consumer = consumer;
  }

  @Override
  public <T> T receiveBody(Class<T> type) {
    return receiveBody(type, 0);
  }

  @Override
  public <T> T receiveBody(Class<T> type, long timeoutMillis) {
    return Unchecked.get(() -> consumer.receiveBody(type, JmsConsumer.waitOf(timeoutMillis)));
  }

  @Override
  public <T> T receiveBodyNoWait(Class<T> type) {
    return Unchecked.get(() -> consumer.receiveBody(type, 0));
  }

  @Override
  public Message receive() {
    return Unchecked.get(() -> consumer.receive());
  }

  @Override
  public Message receive(long timeoutMillis) {
    return Unchecked.get(() -> consumer.receive(timeoutMillis));
  }

  @Override
  public Message receiveNoWait() {
    return Unchecked.get(() -> consumer.receiveNoWait());
  }

  @Override
  public String getMessageSelector() {
    return Unchecked.get(() -> consumer.getMessageSelector());
  }

  @Override
  public MessageListener getMessageListener() {
    return Unchecked.get(() -> consumer.getMessageListener());
  }

  @Override
  public void setMessageListener(MessageListener listener) {
    Unchecked.run(() -> consumer.setMessageListener(listener));
  }

  @Override
  public void close() {
    consumer.close();
  }
}
