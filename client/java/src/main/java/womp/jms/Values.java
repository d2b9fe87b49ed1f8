package womp.jms;

import javax.jms.MessageFormatException;
import womp.internal.HeaderTypes;

/**
 * The specification's conversion table, for properties and for map and stream values. Null converts
 * as the wrapper's {@code valueOf(String)} has it: false, or that method's exception.
 */
final class Values {
  private Values() {}

  static boolean toBoolean(Object value) throws MessageFormatException {
    return value instanceof Boolean b ? b : Boolean.parseBoolean(text(value, "boolean"));
  }

  static byte toByte(Object value) throws MessageFormatException {
    return value instanceof Byte b ? b : Byte.parseByte(text(value, "byte"));
  }

  static short toShort(Object value) throws MessageFormatException {
    return value instanceof Short || value instanceof Byte
        ? ((Number) value).shortValue()
        : Short.parseShort(text(value, "short"));
  }

  static int toInt(Object value) throws MessageFormatException {
    return isAtMostInt(value) ? ((Number) value).intValue() : Integer.parseInt(text(value, "int"));
  }

  static long toLong(Object value) throws MessageFormatException {
    return value instanceof Long || isAtMostInt(value)
        ? ((Number) value).longValue()
        : Long.parseLong(text(value, "long"));
  }

  static float toFloat(Object value) throws MessageFormatException {
    return value instanceof Float f ? f : Float.parseFloat(text(value, "float"));
  }

  static double toDouble(Object value) throws MessageFormatException {
    return value instanceof Double || value instanceof Float
        ? ((Number) value).doubleValue()
        : Double.parseDouble(text(value, "double"));
  }

  static char toChar(Object value) throws MessageFormatException {
    if (value == null) {
      throw new NullPointerException("null cannot be read as char");
    } else if (value instanceof Character c) {
      return c;
    }
    throw mismatch(value, "char");
  }

  static String toText(Object value) throws MessageFormatException {
    if (value instanceof byte[]) {
      throw mismatch(value, "String");
    }
    return value == null ? null : value.toString();
  }

  /** Returns the array itself, not a copy. */
  static byte[] toBytes(Object value) throws MessageFormatException {
    if (value == null || value instanceof byte[]) {
      return (byte[]) value;
    }
    throw mismatch(value, "byte[]");
  }

  /** Checks that a map or a stream can hold the value, and detaches it from the caller's array. */
  static Object forBody(Object value) throws MessageFormatException {
    if (value instanceof byte[] bytes) {
      return bytes.clone();
    } else if (value == null || value instanceof Character || value instanceof Nested || HeaderTypes.of(value) != null) {
      return value;
    }
    throw new MessageFormatException(
        "a " + value.getClass().getName() + " is not a boxed primitive, a String or a byte[]");
  }

  static byte[] slice(byte[] bytes, int offset, int length) {
    byte[] part = new byte[length];
    System.arraycopy(bytes, offset, part, 0, length);
    return part;
  }

  private static boolean isAtMostInt(Object value) {
    return value instanceof Integer || value instanceof Short || value instanceof Byte;
  }

  private static String text(Object value, String wanted) throws MessageFormatException {
    if (value == null || value instanceof String) {
      return (String) value;
    }
    throw mismatch(value, wanted);
  }

  private static MessageFormatException mismatch(Object value, String wanted) {
    return new MessageFormatException(
        "a " + value.getClass().getSimpleName() + " cannot be read as " + wanted);
  }
}
