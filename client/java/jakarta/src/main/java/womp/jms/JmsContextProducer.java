package womp.jms;

import jakarta.jms.BytesMessage;
import jakarta.jms.CompletionListener;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.JMSProducer;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import java.io.Serializable;
import java.util.Collections;
import java.util.Map;
import java.util.Set;

/** A producer behind the simplified API, with the headers and properties that it gives every message. */
final class JmsContextProducer implements JMSProducer {
  private final JmsProducer producer;
  /** Holds the headers and properties, and checks and converts them as any message does. */
  private final JmsMessage template = new JmsMessage();
  private CompletionListener completionListener;

  JmsContextProducer(JmsProducer producer) {
    this.producer = producer;
  }

  private JMSProducer chain(Unchecked.Action action) {
    Unchecked.run(action);
    return this;
  }

  @Override
  public JMSProducer send(Destination to, Message message) {
    return chain(() -> transmit(to, message));
  }

  private void transmit(Destination to, Message message) throws JMSException {
    if (message != null) {
      applyTemplate(message);
    }
    if (completionListener == null) {
      producer.send(to, message);
    } else {
      producer.send(to, message, completionListener);
    }
  }

  private void applyTemplate(Message message) throws JMSException {
    for (Map.Entry<String, Object> property : template.properties.entrySet()) {
      message.setObjectProperty(property.getKey(), property.getValue());
    }
    if (template.getJMSCorrelationID() != null) {
      message.setJMSCorrelationID(template.getJMSCorrelationID());
    }
    if (template.getJMSType() != null) {
      message.setJMSType(template.getJMSType());
    }
    if (template.getJMSReplyTo() != null) {
      message.setJMSReplyTo(template.getJMSReplyTo());
    }
  }

  @Override
  public JMSProducer send(Destination to, String body) {
    return send(to, new JmsTextMessage(body));
  }

  @Override
  public JMSProducer send(Destination to, Map<String, Object> body) {
    MapMessage message = new JmsMapMessage(Map.of());
    if (body != null) {
      body.forEach((name, value) -> Unchecked.run(() -> message.setObject(name, value)));
    }
    return send(to, message);
  }

  @Override
  public JMSProducer send(Destination to, byte[] body) {
    BytesMessage message = new JmsBytesMessage(new byte[0]);
    if (body != null) {
      Unchecked.run(() -> message.writeBytes(body));
    }
    return send(to, message);
  }

  @Override
  public JMSProducer send(Destination to, Serializable body) {
    return chain(() -> transmit(to, producer.session.createObjectMessage(body)));
  }

  @Override
  public JMSProducer setAsync(CompletionListener listener) {
    completionListener = listener;
    return this;
  }

  @Override
  public CompletionListener getAsync() {
    return completionListener;
  }

  @Override
  public JMSProducer setDeliveryMode(int value) {
    return chain(() -> producer.setDeliveryMode(value));
  }

  @Override
  public int getDeliveryMode() {
    return Unchecked.get(producer::getDeliveryMode);
  }

  @Override
  public JMSProducer setPriority(int value) {
    return chain(() -> producer.setPriority(value));
  }

  @Override
  public int getPriority() {
    return Unchecked.get(producer::getPriority);
  }

  @Override
  public JMSProducer setTimeToLive(long value) {
    return chain(() -> producer.setTimeToLive(value));
  }

  @Override
  public long getTimeToLive() {
    return Unchecked.get(producer::getTimeToLive);
  }

  @Override
  public JMSProducer setDeliveryDelay(long value) {
    return chain(() -> producer.setDeliveryDelay(value));
  }

  @Override
  public long getDeliveryDelay() {
    return Unchecked.get(producer::getDeliveryDelay);
  }

  @Override
  public JMSProducer setDisableMessageID(boolean value) {
    return chain(() -> producer.setDisableMessageID(value));
  }

  @Override
  public boolean getDisableMessageID() {
    return Unchecked.get(producer::getDisableMessageID);
  }

  @Override
  public JMSProducer setDisableMessageTimestamp(boolean value) {
    return chain(() -> producer.setDisableMessageTimestamp(value));
  }

  @Override
  public boolean getDisableMessageTimestamp() {
    return Unchecked.get(producer::getDisableMessageTimestamp);
  }

  @Override
  public JMSProducer setJMSCorrelationID(String value) {
    return chain(() -> template.setJMSCorrelationID(value));
  }

  @Override
  public String getJMSCorrelationID() {
    return template.getJMSCorrelationID();
  }

  @Override
  public JMSProducer setJMSCorrelationIDAsBytes(byte[] value) {
    return chain(() -> template.setJMSCorrelationIDAsBytes(value));
  }

  @Override
  public byte[] getJMSCorrelationIDAsBytes() {
    return template.getJMSCorrelationIDAsBytes();
  }

  @Override
  public JMSProducer setJMSType(String value) {
    return chain(() -> template.setJMSType(value));
  }

  @Override
  public String getJMSType() {
    return template.getJMSType();
  }

  @Override
  public JMSProducer setJMSReplyTo(Destination value) {
    return chain(() -> template.setJMSReplyTo(value));
  }

  @Override
  public Destination getJMSReplyTo() {
    return template.getJMSReplyTo();
  }

  @Override
  public JMSProducer clearProperties() {
    return chain(template::clearProperties);
  }

  @Override
  public boolean propertyExists(String name) {
    return template.propertyExists(name);
  }

  @Override
  public Set<String> getPropertyNames() {
    return Collections.unmodifiableSet(template.properties.keySet());
  }

  @Override
  public JMSProducer setProperty(String name, Object value) {
    return chain(() -> template.setObjectProperty(name, value));
  }

  @Override
  public Object getObjectProperty(String name) {
    return template.getObjectProperty(name);
  }

  @Override
  public JMSProducer setProperty(String name, String value) {
    return chain(() -> template.setStringProperty(name, value));
  }

  @Override
  public String getStringProperty(String name) {
    return Unchecked.get(() -> template.getStringProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, boolean value) {
    return chain(() -> template.setBooleanProperty(name, value));
  }

  @Override
  public boolean getBooleanProperty(String name) {
    return Unchecked.get(() -> template.getBooleanProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, byte value) {
    return chain(() -> template.setByteProperty(name, value));
  }

  @Override
  public byte getByteProperty(String name) {
    return Unchecked.get(() -> template.getByteProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, short value) {
    return chain(() -> template.setShortProperty(name, value));
  }

  @Override
  public short getShortProperty(String name) {
    return Unchecked.get(() -> template.getShortProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, int value) {
    return chain(() -> template.setIntProperty(name, value));
  }

  @Override
  public int getIntProperty(String name) {
    return Unchecked.get(() -> template.getIntProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, long value) {
    return chain(() -> template.setLongProperty(name, value));
  }

  @Override
  public long getLongProperty(String name) {
    return Unchecked.get(() -> template.getLongProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, float value) {
    return chain(() -> template.setFloatProperty(name, value));
  }

  @Override
  public float getFloatProperty(String name) {
    return Unchecked.get(() -> template.getFloatProperty(name));
  }

  @Override
  public JMSProducer setProperty(String name, double value) {
    return chain(() -> template.setDoubleProperty(name, value));
  }

  @Override
  public double getDoubleProperty(String name) {
    return Unchecked.get(() -> template.getDoubleProperty(name));
  }
}
