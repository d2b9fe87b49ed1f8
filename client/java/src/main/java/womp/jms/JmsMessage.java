package womp.jms;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import javax.jms.Destination;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageFormatException;
import javax.jms.MessageNotReadableException;
import javax.jms.MessageNotWriteableException;
import womp.internal.HeaderTypes;
import womp.internal.Reply;

/** The headers and properties of every message. An instance of this class itself has no body. */
class JmsMessage implements Message {
  private static final String BYTES_PREFIX = "bytes:";
  private static final Set<String> SELECTOR_WORDS =
      Set.of("NULL", "TRUE", "FALSE", "NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE");

  final Map<String, Object> properties = new LinkedHashMap<>();
  boolean bodyReadOnly;
  private boolean propertiesReadOnly;
  private JmsSession session;
  private Reply delivery;

  private String messageId;
  private long timestamp;
  private String correlationId;
  private Destination replyTo;
  private Destination destination;
  private int deliveryMode = DEFAULT_DELIVERY_MODE;
  private boolean redelivered;
  private String type;
  private long expiration;
  private long deliveryTime;
  private int priority = DEFAULT_PRIORITY;

  /** Marks the message as received. A browsed message has no session to acknowledge it. */
  final void received(JmsSession by, Reply as) {
    session = by;
    delivery = as;
    deliveryTime = as.timestamp + as.delay;
    bodyReadOnly = true;
    propertiesReadOnly = true;
  }

  final void checkWritable() throws MessageNotWriteableException {
    if (bodyReadOnly) {
      throw new MessageNotWriteableException("the body is read-only until clearBody()");
    }
  }

  final void checkReadable() throws MessageNotReadableException {
    if (!bodyReadOnly) {
      throw new MessageNotReadableException("the body is write-only until reset()");
    }
  }

  static void checkName(String name) {
    if (name == null || name.isEmpty()) {
      throw new IllegalArgumentException("a name must not be null or empty");
    }
  }

  /** Dots and hyphens pass too: other clients use them, and programs copy what they receive. */
  private static void checkIdentifier(String name) throws MessageFormatException {
    boolean valid = Character.isJavaIdentifierStart(name.codePointAt(0));
    for (int i = 0; valid && i < name.length(); i += Character.charCount(name.codePointAt(i))) {
      int c = name.codePointAt(i);
      valid = Character.isJavaIdentifierPart(c) || c == '.' || c == '-';
    }
    if (!valid || SELECTOR_WORDS.contains(name.toUpperCase(Locale.ROOT))) {
      throw new MessageFormatException("the property name \"" + name + "\" is not an identifier");
    } else if (name.equals(Mapping.TYPE) || name.equals(Mapping.CORRELATION_ID)) {
      throw new MessageFormatException(name + " is a header, not a property: use set" + name);
    }
  }

  @Override
  public void acknowledge() throws JMSException {
    if (session != null) {
      session.acknowledge(delivery);
    }
  }

  /** Returns the whole body as one object, or null if the message has none. */
  Object body() throws JMSException {
    return null;
  }

  /** Moves to the start of a body that is read piece by piece, as getBody must. */
  void rewind() {}

  public <T> T getBody(Class<T> type) throws JMSException {
    rewind();
    Object body = body();
    if (body != null && !type.isInstance(body)) {
      throw new MessageFormatException(
          "the body is a " + body.getClass().getTypeName() + ", not a " + type.getTypeName());
    }
    return type.cast(body);
  }

  final <T> T requireBody(Class<T> type) throws JMSException {
    T body = getBody(type);
    if (body == null) {
      throw new MessageFormatException("the message has no body, so it must be received as a message");
    }
    return body;
  }

  @SuppressWarnings("rawtypes") // the API declares a raw Class
  public boolean isBodyAssignableTo(Class type) throws JMSException {
    try {
      Object body = body();
      return body == null || type.isInstance(body);
    } catch (MessageFormatException unreadable) {
      return false;
    }
  }

  @Override
  public void clearBody() {
    bodyReadOnly = false;
  }

  @Override
  public void clearProperties() {
    properties.clear();
    propertiesReadOnly = false;
  }

  @Override
  public boolean propertyExists(String name) {
    return properties.containsKey(name);
  }

  @Override
  public Enumeration<String> getPropertyNames() {
    return Collections.enumeration(new ArrayList<>(properties.keySet()));
  }

  @Override
  public Object getObjectProperty(String name) {
    return properties.get(name);
  }

  @Override
  public void setObjectProperty(String name, Object value) throws JMSException {
    checkName(name);
    if (propertiesReadOnly) {
      throw new MessageNotWriteableException("the properties are read-only until clearProperties()");
    }
    checkIdentifier(name);
    if (value != null && HeaderTypes.of(value) == null) {
      throw new MessageFormatException(
          "the property " + name + " is a " + value.getClass().getName()
              + "; it must be a String, a Boolean or a boxed number");
    }
    properties.put(name, value);
  }

  @Override
  public boolean getBooleanProperty(String name) throws JMSException {
    return Values.toBoolean(properties.get(name));
  }

  @Override
  public void setBooleanProperty(String name, boolean value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public byte getByteProperty(String name) throws JMSException {
    return Values.toByte(properties.get(name));
  }

  @Override
  public void setByteProperty(String name, byte value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public short getShortProperty(String name) throws JMSException {
    return Values.toShort(properties.get(name));
  }

  @Override
  public void setShortProperty(String name, short value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public int getIntProperty(String name) throws JMSException {
    return Values.toInt(properties.get(name));
  }

  @Override
  public void setIntProperty(String name, int value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public long getLongProperty(String name) throws JMSException {
    return Values.toLong(properties.get(name));
  }

  @Override
  public void setLongProperty(String name, long value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public float getFloatProperty(String name) throws JMSException {
    return Values.toFloat(properties.get(name));
  }

  @Override
  public void setFloatProperty(String name, float value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public double getDoubleProperty(String name) throws JMSException {
    return Values.toDouble(properties.get(name));
  }

  @Override
  public void setDoubleProperty(String name, double value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public String getStringProperty(String name) throws JMSException {
    return Values.toText(properties.get(name));
  }

  @Override
  public void setStringProperty(String name, String value) throws JMSException {
    setObjectProperty(name, value);
  }

  @Override
  public String getJMSMessageID() {
    return messageId;
  }

  @Override
  public void setJMSMessageID(String messageId) {
    this.messageId = messageId;
  }

  @Override
  public long getJMSTimestamp() {
    return timestamp;
  }

  @Override
  public void setJMSTimestamp(long timestamp) {
    this.timestamp = timestamp;
  }

  @Override
  public String getJMSCorrelationID() {
    return correlationId;
  }

  @Override
  public void setJMSCorrelationID(String correlationId) {
    this.correlationId = correlationId;
  }

  @Override
  public Destination getJMSReplyTo() {
    return replyTo;
  }

  @Override
  public void setJMSReplyTo(Destination replyTo) {
    this.replyTo = replyTo;
  }

  @Override
  public Destination getJMSDestination() {
    return destination;
  }

  @Override
  public void setJMSDestination(Destination destination) {
    this.destination = destination;
  }

  @Override
  public int getJMSDeliveryMode() {
    return deliveryMode;
  }

  @Override
  public void setJMSDeliveryMode(int deliveryMode) {
    this.deliveryMode = deliveryMode;
  }

  @Override
  public boolean getJMSRedelivered() {
    return redelivered;
  }

  @Override
  public void setJMSRedelivered(boolean redelivered) {
    this.redelivered = redelivered;
  }

  @Override
  public String getJMSType() {
    return type;
  }

  @Override
  public void setJMSType(String type) {
    this.type = type;
  }

  @Override
  public long getJMSExpiration() {
    return expiration;
  }

  @Override
  public void setJMSExpiration(long expiration) {
    this.expiration = expiration;
  }

  public long getJMSDeliveryTime() {
    return deliveryTime;
  }

  public void setJMSDeliveryTime(long deliveryTime) {
    this.deliveryTime = deliveryTime;
  }

  @Override
  public int getJMSPriority() {
    return priority;
  }

  @Override
  public void setJMSPriority(int priority) {
    this.priority = priority;
  }

  @Override
  public byte[] getJMSCorrelationIDAsBytes() {
    if (correlationId == null) {
      return null;
    } else if (correlationId.startsWith(BYTES_PREFIX)) {
      String hex = correlationId.substring(BYTES_PREFIX.length());
      if (hex.length() % 2 == 0 && hex.chars().allMatch(HexFormat::isHexDigit)) {
        return HexFormat.of().parseHex(hex);
      }
    }
    return correlationId.getBytes(StandardCharsets.UTF_8);
  }

  @Override
  public void setJMSCorrelationIDAsBytes(byte[] bytes) {
    correlationId = bytes == null ? null : BYTES_PREFIX + HexFormat.of().formatHex(bytes);
  }

  @Override
  public String toString() {
    return getClass().getSimpleName() + "[" + messageId + ", " + destination + ", " + properties + "]";
  }
}
