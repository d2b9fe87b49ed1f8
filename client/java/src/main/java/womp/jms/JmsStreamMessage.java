package womp.jms;

import java.util.ArrayList;
import java.util.List;
import javax.jms.JMSException;
import javax.jms.MessageEOFException;
import javax.jms.MessageFormatException;
import javax.jms.StreamMessage;

/** A body of values in order. A read that fails leaves the position where it was. */
final class JmsStreamMessage extends JmsMessage implements StreamMessage {
  private static final int UNTOUCHED = -1;

  private interface Conversion<T> {
    T apply(Object value) throws MessageFormatException;
  }

  final List<Object> values = new ArrayList<>();
  private int position;
  /** How much of the byte array at the position has been read. */
  private int bytesRead = UNTOUCHED;

  JmsStreamMessage(List<Object> values) {
    this.values.addAll(values);
  }

  private <T> T read(Conversion<T> conversion) throws JMSException {
    if (bytesRead != UNTOUCHED) {
      if (bytesRead < ((byte[]) current()).length) {
        throw new MessageFormatException("a byte array has been read only in part");
      }
      advance();
    }
    T value = conversion.apply(current());
    advance();
    return value;
  }

  private Object current() throws JMSException {
    checkReadable();
    if (position == values.size()) {
      throw new MessageEOFException("all " + values.size() + " values have been read");
    }
    return values.get(position);
  }

  private void advance() {
    position++;
    bytesRead = UNTOUCHED;
  }

  @Override
  public int readBytes(byte[] buffer) throws JMSException {
    byte[] field = Values.toBytes(current());
    if (field == null || bytesRead == field.length) {
      advance();
      return -1;
    }
    int from = Math.max(bytesRead, 0);
    int count = Math.min(buffer.length, field.length - from);
    System.arraycopy(field, from, buffer, 0, count);
    bytesRead = from + count;
    if (count < buffer.length || field.length == 0) {
      advance();
    }
    return count;
  }

  @Override
  public void reset() {
    bodyReadOnly = true;
    position = 0;
    bytesRead = UNTOUCHED;
  }

  @Override
  Object body() throws JMSException {
    throw new MessageFormatException("the values of a StreamMessage must be read one by one");
  }

  @Override
  public void clearBody() {
    reset();
    super.clearBody();
    values.clear();
  }

  @Override
  public Object readObject() throws JMSException {
    return read(Values::forBody);
  }

  @Override
  public void writeObject(Object value) throws JMSException {
    checkWritable();
    values.add(Values.forBody(value));
  }

  @Override
  public void writeBytes(byte[] value) throws JMSException {
    writeObject(value);
  }

  @Override
  public void writeBytes(byte[] value, int offset, int length) throws JMSException {
    writeObject(value == null ? null : Values.slice(value, offset, length));
  }

  @Override
  public boolean readBoolean() throws JMSException {
    return read(Values::toBoolean);
  }

  @Override
  public void writeBoolean(boolean value) throws JMSException {
    writeObject(value);
  }

  @Override
  public byte readByte() throws JMSException {
    return read(Values::toByte);
  }

  @Override
  public void writeByte(byte value) throws JMSException {
    writeObject(value);
  }

  @Override
  public short readShort() throws JMSException {
    return read(Values::toShort);
  }

  @Override
  public void writeShort(short value) throws JMSException {
    writeObject(value);
  }

  @Override
  public int readInt() throws JMSException {
    return read(Values::toInt);
  }

  @Override
  public void writeInt(int value) throws JMSException {
    writeObject(value);
  }

  @Override
  public long readLong() throws JMSException {
    return read(Values::toLong);
  }

  @Override
  public void writeLong(long value) throws JMSException {
    writeObject(value);
  }

  @Override
  public float readFloat() throws JMSException {
    return read(Values::toFloat);
  }

  @Override
  public void writeFloat(float value) throws JMSException {
    writeObject(value);
  }

  @Override
  public double readDouble() throws JMSException {
    return read(Values::toDouble);
  }

  @Override
  public void writeDouble(double value) throws JMSException {
    writeObject(value);
  }

  @Override
  public String readString() throws JMSException {
    return read(Values::toText);
  }

  @Override
  public void writeString(String value) throws JMSException {
    writeObject(value);
  }

  @Override
  public char readChar() throws JMSException {
    return read(Values::toChar);
  }

  @Override
  public void writeChar(char value) throws JMSException {
    writeObject(value);
  }
}
