package womp.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import womp.internal.HeaderTypes;
import womp.internal.Xml;

/**
 * The XML that a MapMessage or a StreamMessage travels as. What cannot be written or read is an
 * {@link IllegalArgumentException}.
 */
final class TypedXml {
  /** Bounds the nesting of maps and lists. */
  private static final int MAX_DEPTH = 32;

  private TypedXml() {}

  static String writeMap(Map<String, Object> entries) {
    StringBuilder xml = new StringBuilder("<map>");
    writeEntries(xml, entries);
    return xml.append("</map>").toString();
  }

  static String writeStream(List<Object> values) {
    StringBuilder xml = new StringBuilder("<stream>");
    writeItems(xml, values);
    return xml.append("</stream>").toString();
  }

  private static void writeEntries(StringBuilder xml, Map<String, Object> entries) {
    entries.forEach(
        (name, value) -> {
          xml.append("<value name=\"").append(Xml.escape(name, true, "a map's key")).append('"');
          finishValue(xml, value);
        });
  }

  private static void writeItems(StringBuilder xml, List<Object> values) {
    values.forEach(value -> finishValue(xml.append("<value"), value));
  }

  private static void finishValue(StringBuilder xml, Object value) {
    Base64.Encoder base64 = Base64.getEncoder();
    if (value == null) {
      xml.append(" type=\"null\">");
    } else if (value instanceof byte[] bytes) {
      xml.append(" type=\"bytes\">").append(base64.encodeToString(bytes));
    } else if (value instanceof Nested.Entries entries) {
      writeEntries(xml.append(" type=\"map\">"), entries);
    } else if (value instanceof Nested.Items items) {
      writeItems(xml.append(" type=\"list\">"), items);
    } else if (value instanceof Character c) {
      xml.append(" type=\"char\">").append((int) c);
    } else if (value instanceof String text && !Xml.carries(text)) {
      xml.append(" type=\"string\" encoding=\"base64\">");
      xml.append(base64.encodeToString(Xml.utf8(text, "a string in the body")));
    } else {
      xml.append(" type=\"").append(HeaderTypes.of(value)).append("\">");
      xml.append(Xml.escape(value.toString(), false, "a value"));
    }
    xml.append("</value>");
  }

  static Map<String, Object> readMap(String xml) {
    Map<String, Object> entries = new LinkedHashMap<>();
    read(xml, "map", into(entries));
    return entries;
  }

  private static BiConsumer<String, Object> into(Map<String, Object> entries) {
    return (name, value) -> {
      JmsMessage.checkName(name);
      entries.put(name, value);
    };
  }

  static List<Object> readStream(String xml) {
    List<Object> values = new ArrayList<>();
    read(xml, "stream", (name, value) -> values.add(value));
    return values;
  }

  private static void read(String xml, String root, BiConsumer<String, Object> each) {
    try {
      XMLStreamReader reader = Xml.read(xml);
      reader.nextTag();
      reader.require(XMLStreamConstants.START_ELEMENT, null, root);
      readChildren(reader, 1, each);
      while (reader.hasNext()) {
        reader.next();
      }
    } catch (XMLStreamException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
  }

  private static void readChildren(XMLStreamReader reader, int depth, BiConsumer<String, Object> each)
      throws XMLStreamException {
    if (depth > MAX_DEPTH) {
      throw new IllegalArgumentException("its maps and lists are nested more than " + MAX_DEPTH + " deep");
    }
    while (reader.nextTag() == XMLStreamConstants.START_ELEMENT) {
      reader.require(XMLStreamConstants.START_ELEMENT, null, "value");
      String encodedName = reader.getAttributeValue(null, "encoded-name");
      String name = encodedName == null ? reader.getAttributeValue(null, "name") : new String(decode(encodedName), UTF_8);
      each.accept(name, readValue(reader, depth));
    }
  }

  private static Object readValue(XMLStreamReader reader, int depth) throws XMLStreamException {
    String type = reader.getAttributeValue(null, "type");
    if ("map".equals(type)) {
      Map<String, Object> entries = new LinkedHashMap<>();
      readChildren(reader, depth + 1, into(entries));
      return new Nested.Entries(entries);
    } else if ("list".equals(type)) {
      List<Object> items = new ArrayList<>();
      readChildren(reader, depth + 1, (name, item) -> items.add(item));
      return new Nested.Items(items);
    }
    boolean encoded = "base64".equals(reader.getAttributeValue(null, "encoding"));
    return parse(type == null ? "string" : type, encoded, reader.getElementText());
  }

  private static Object parse(String type, boolean encoded, String text) {
    return switch (type) {
      case "null" -> null;
      case "bytes" -> decode(text);
      case "char" -> codeUnit(Integer.parseInt(text.strip()));
      default -> HeaderTypes.parse(type, encoded ? new String(decode(text), UTF_8) : text);
    };
  }

  private static byte[] decode(String base64) {
    return Base64.getDecoder().decode(base64.replaceAll("\\s", ""));
  }

  private static Character codeUnit(int number) {
    if (number != (char) number) {
      throw new IllegalArgumentException("the char " + number + " is not 0 to 65535");
    }
    return (char) number;
  }
}
