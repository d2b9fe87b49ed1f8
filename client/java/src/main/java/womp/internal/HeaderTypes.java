package womp.internal;

import java.util.Locale;

/** The types of an x-header, and the Java classes that stand for them. */
public final class HeaderTypes {
  private HeaderTypes() {}

  /** Returns the wire's name for a value's type, or null if the wire has none. */
  public static String of(Object value) {
    if (value instanceof String) {
      return "string";
    } else if (value instanceof Integer) {
      return "int";
    } else if (value instanceof Long) {
      return "long";
    } else if (value instanceof Boolean) {
      return "boolean";
    } else if (value instanceof Double) {
      return "double";
    } else if (value instanceof Float) {
      return "float";
    } else if (value instanceof Short) {
      return "short";
    }
    return value instanceof Byte ? "byte" : null;
  }

  /**
   * Reads a value. A value with no type is a string.
   *
   * @throws IllegalArgumentException if the type is unknown, or the text is not of it
   */
  public static Object parse(String type, String text) {
    if (type == null || type.equals("string")) {
      return text;
    }
    String value = text.strip();
    return switch (type) {
      case "int" -> Integer.valueOf(value);
      case "long" -> Long.valueOf(value);
      case "short" -> Short.valueOf(value);
      case "byte" -> Byte.valueOf(value);
      case "double" -> Double.valueOf(javaSpelling(value));
      case "float" -> Float.valueOf(javaSpelling(value));
      case "boolean" -> parseBoolean(value);
      default -> throw new IllegalArgumentException("unknown type \"" + type + "\"");
    };
  }

  private static Boolean parseBoolean(String value) {
    if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
      throw new IllegalArgumentException("\"" + value + "\" is neither true nor false");
    }
    return Boolean.valueOf(value);
  }

  private static String javaSpelling(String number) {
    return switch (number.toLowerCase(Locale.ROOT)) {
      case "inf", "+inf", "infinity", "+infinity" -> "Infinity";
      case "-inf", "-infinity" -> "-Infinity";
      case "nan" -> "NaN";
      default -> number;
    };
  }
}
