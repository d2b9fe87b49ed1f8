package womp.internal;

import java.util.Arrays;

/** A growing buffer that XML is written into as UTF-8. */
final class Bytes {
  byte[] array;
  int size;

  Bytes(int capacity) {
    array = new byte[capacity];
  }

  Bytes add(byte[] bytes, int length) {
    reserve(length);
    System.arraycopy(bytes, 0, array, size, length);
    size += length;
    return this;
  }

  Bytes add(byte[] bytes) {
    return add(bytes, bytes.length);
  }

  Bytes add(Bytes other) {
    return add(other.array, other.size);
  }

  /** Adds ASCII markup as it is. */
  Bytes markup(String ascii) {
    int length = ascii.length();
    reserve(length);
    for (int i = 0; i < length; i++) {
      array[size + i] = (byte) ascii.charAt(i);
    }
    size += length;
    return this;
  }

  private void reserve(int more) {
    if (more > array.length - size) {
      array = Arrays.copyOf(array, Math.max(Math.addExact(size, more), array.length * 2));
    }
  }
}
