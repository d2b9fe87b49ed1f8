package womp.jms;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import javax.jms.BytesMessage;
import javax.jms.JMSException;
import javax.jms.MessageEOFException;
import javax.jms.MessageFormatException;

/** A body of bytes, in the formats of {@link java.io.DataOutput}. A failed read consumes nothing. */
final class JmsBytesMessage extends JmsMessage implements BytesMessage {
  /**
   * While the message is writable, the body ends at the position. After reset, it ends at the
   * limit.
   */
  private ByteBuffer body;

  JmsBytesMessage(byte[] bytes) {
    body = ByteBuffer.wrap(bytes);
  }

  /** Returns the whole body, in either mode, without moving the position. */
  byte[] content() {
    return Arrays.copyOf(body.array(), bodyReadOnly ? body.limit() : body.position());
  }

  private ByteBuffer reading(int size) throws JMSException {
    checkReadable();
    if (body.remaining() < size) {
      throw new MessageEOFException(size + " bytes are needed, and " + body.remaining() + " remain");
    }
    return body;
  }

  private ByteBuffer writing(int size) throws JMSException {
    checkWritable();
    if (body.remaining() < size) {
      int capacity = Math.max(Math.addExact(body.position(), size), 2 * body.capacity());
      body = ByteBuffer.allocate(capacity).put(body.flip());
    }
    return body;
  }

  @Override
  public void reset() {
    body = bodyReadOnly ? body.rewind() : body.flip();
    bodyReadOnly = true;
  }

  @Override
  Object body() {
    byte[] content = content();
    return content.length == 0 ? null : content;
  }

  @Override
  void rewind() {
    reset();
  }

  @Override
  public void clearBody() {
    super.clearBody();
    body = ByteBuffer.allocate(0);
  }

  @Override
  public long getBodyLength() throws JMSException {
    return reading(0).limit();
  }

  @Override
  public int readBytes(byte[] buffer) throws JMSException {
    checkReadable();
    return readBytes(buffer, buffer.length);
  }

  @Override
  public int readBytes(byte[] buffer, int length) throws JMSException {
    checkReadable();
    Objects.checkFromIndexSize(0, length, buffer.length);
    if (!body.hasRemaining()) {
      return -1;
    }
    int count = Math.min(length, body.remaining());
    body.get(buffer, 0, count);
    return count;
  }

  @Override
  public String readUTF() throws JMSException {
    int start = reading(Short.BYTES).position();
    ByteArrayInputStream rest = new ByteArrayInputStream(body.array(), start, body.remaining());
    try {
      String text = new DataInputStream(rest).readUTF();
      body.position(body.limit() - rest.available());
      return text;
    } catch (EOFException e) {
      throw Errors.caused(new MessageEOFException("the body ends inside a string"), e);
    } catch (IOException e) {
      throw Errors.caused(new MessageFormatException(e.getMessage()), e);
    }
  }

  @Override
  public void writeUTF(String value) throws JMSException {
    checkWritable();
    ByteArrayOutputStream encoded = new ByteArrayOutputStream();
    try {
      new DataOutputStream(encoded).writeUTF(value);
    } catch (IOException e) {
      throw Errors.caused(new MessageFormatException("writeUTF takes at most 65,535 bytes"), e);
    }
    writeBytes(encoded.toByteArray());
  }

  @Override
  public void writeBytes(byte[] value) throws JMSException {
    checkWritable();
    writeBytes(value, 0, value.length);
  }

  @Override
  public void writeBytes(byte[] value, int offset, int length) throws JMSException {
    writing(length).put(value, offset, length);
  }

  @Override
  public void writeObject(Object value) throws JMSException {
    checkWritable();
    Object valid = Values.forBody(Objects.requireNonNull(value, "value"));
    if (valid instanceof Boolean b) {
      writeBoolean(b);
    } else if (valid instanceof Byte b) {
      writeByte(b);
    } else if (valid instanceof Short s) {
      writeShort(s);
    } else if (valid instanceof Character c) {
      writeChar(c);
    } else if (valid instanceof Integer i) {
      writeInt(i);
    } else if (valid instanceof Long l) {
      writeLong(l);
    } else if (valid instanceof Float f) {
      writeFloat(f);
    } else if (valid instanceof Double d) {
      writeDouble(d);
    } else if (valid instanceof String s) {
      writeUTF(s);
    } else {
      writeBytes((byte[]) valid);
    }
  }

  @Override
  public boolean readBoolean() throws JMSException {
    return readByte() != 0;
  }

  @Override
  public void writeBoolean(boolean value) throws JMSException {
    writeByte((byte) (value ? 1 : 0));
  }

  @Override
  public int readUnsignedByte() throws JMSException {
    return Byte.toUnsignedInt(readByte());
  }

  @Override
  public int readUnsignedShort() throws JMSException {
    return Short.toUnsignedInt(readShort());
  }

  @Override
  public byte readByte() throws JMSException {
    return reading(Byte.BYTES).get();
  }

  @Override
  public void writeByte(byte value) throws JMSException {
    writing(Byte.BYTES).put(value);
  }

  @Override
  public short readShort() throws JMSException {
    return reading(Short.BYTES).getShort();
  }

  @Override
  public void writeShort(short value) throws JMSException {
    writing(Short.BYTES).putShort(value);
  }

  @Override
  public char readChar() throws JMSException {
    return reading(Character.BYTES).getChar();
  }

  @Override
  public void writeChar(char value) throws JMSException {
    writing(Character.BYTES).putChar(value);
  }

  @Override
  public int readInt() throws JMSException {
    return reading(Integer.BYTES).getInt();
  }

  @Override
  public void writeInt(int value) throws JMSException {
    writing(Integer.BYTES).putInt(value);
  }

  @Override
  public long readLong() throws JMSException {
    return reading(Long.BYTES).getLong();
  }

  @Override
  public void writeLong(long value) throws JMSException {
    writing(Long.BYTES).putLong(value);
  }

  @Override
  public float readFloat() throws JMSException {
    return reading(Float.BYTES).getFloat();
  }

  @Override
  public void writeFloat(float value) throws JMSException {
    writing(Float.BYTES).putFloat(value);
  }

  @Override
  public double readDouble() throws JMSException {
    return reading(Double.BYTES).getDouble();
  }

  @Override
  public void writeDouble(double value) throws JMSException {
    writing(Double.BYTES).putDouble(value);
  }
}
