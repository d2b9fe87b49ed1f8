package womp.jms;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.jms.JMSException;
import javax.jms.MapMessage;

/** A body of named values. */
final class JmsMapMessage extends JmsMessage implements MapMessage {
  private final Map<String, Object> entries = new LinkedHashMap<>();

  JmsMapMessage(Map<String, Object> entries) {
    this.entries.putAll(entries);
  }

  @Override
  Object body() throws JMSException {
    Map<String, Object> copy = new LinkedHashMap<>();
    for (String name : entries.keySet()) {
      copy.put(name, getObject(name));
    }
    return copy.isEmpty() ? null : copy;
  }

  @Override
  public void clearBody() {
    super.clearBody();
    entries.clear();
  }

  @Override
  public Enumeration<String> getMapNames() {
    return Collections.enumeration(new ArrayList<>(entries.keySet()));
  }

  @Override
  public boolean itemExists(String name) {
    return entries.containsKey(name);
  }

  @Override
  public Object getObject(String name) throws JMSException {
    return Values.forBody(entries.get(name));
  }

  @Override
  public void setObject(String name, Object value) throws JMSException {
    checkName(name);
    checkWritable();
    entries.put(name, Values.forBody(value));
  }

  @Override
  public byte[] getBytes(String name) throws JMSException {
    return Values.toBytes(getObject(name));
  }

  @Override
  public void setBytes(String name, byte[] value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public void setBytes(String name, byte[] value, int offset, int length) throws JMSException {
    setObject(name, value == null ? null : Values.slice(value, offset, length));
  }

  @Override
  public boolean getBoolean(String name) throws JMSException {
    return Values.toBoolean(entries.get(name));
  }

  @Override
  public void setBoolean(String name, boolean value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public byte getByte(String name) throws JMSException {
    return Values.toByte(entries.get(name));
  }

  @Override
  public void setByte(String name, byte value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public short getShort(String name) throws JMSException {
    return Values.toShort(entries.get(name));
  }

  @Override
  public void setShort(String name, short value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public int getInt(String name) throws JMSException {
    return Values.toInt(entries.get(name));
  }

  @Override
  public void setInt(String name, int value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public long getLong(String name) throws JMSException {
    return Values.toLong(entries.get(name));
  }

  @Override
  public void setLong(String name, long value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public float getFloat(String name) throws JMSException {
    return Values.toFloat(entries.get(name));
  }

  @Override
  public void setFloat(String name, float value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public double getDouble(String name) throws JMSException {
    return Values.toDouble(entries.get(name));
  }

  @Override
  public void setDouble(String name, double value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public String getString(String name) throws JMSException {
    return Values.toText(entries.get(name));
  }

  @Override
  public void setString(String name, String value) throws JMSException {
    setObject(name, value);
  }

  @Override
  public char getChar(String name) throws JMSException {
    return Values.toChar(entries.get(name));
  }

  @Override
  public void setChar(String name, char value) throws JMSException {
    setObject(name, value);
  }
}
