package womp.internal;

import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** What XML can carry, and how text is written into it. */
public final class Xml {
  private static final ThreadLocal<XMLInputFactory> READERS =
      ThreadLocal.withInitial(
          () -> {
            XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
            factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
            factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
            return factory;
          });

  private Xml() {}

  /** Reports whether XML 1.0 allows every character of the text. */
  public static boolean carries(String text) {
    return firstForbidden(text) < 0;
  }

  /**
   * Escapes text for an element's content, or for an attribute in double quotes.
   *
   * @param what names the text in the error
   * @throws IllegalArgumentException if XML cannot carry it
   */
  public static String escape(String text, boolean attribute, String what) {
    int forbidden = firstForbidden(text);
    if (forbidden >= 0) {
      throw new IllegalArgumentException(
          String.format(
              "%s holds U+%04X at index %d, which XML cannot carry",
              what, (int) text.charAt(forbidden), forbidden));
    }
    return escapeCarried(text, attribute);
  }

  static String escapeCarried(String text, boolean attribute) {
    String escaped =
        text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;");
    return attribute
        ? escaped.replace("\"", "&quot;").replace("\n", "&#10;").replace("\t", "&#9;")
        : escaped;
  }

  /**
   * Encodes text as UTF-8.
   *
   * @throws IllegalArgumentException for half a surrogate pair, which the JDK would turn into "?"
   */
  public static byte[] utf8(String text, String what) {
    for (int i = 0; i < text.length(); i++) {
      if (startsPair(text, i)) {
        i++;
      } else if (Character.isSurrogate(text.charAt(i))) {
        throw new IllegalArgumentException(
            what + " holds half a surrogate pair at index " + i + ", which is not Unicode text");
      }
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }

  /** Opens a document with a reader that resolves no entity. */
  public static XMLStreamReader read(String document) throws XMLStreamException {
    return READERS.get().createXMLStreamReader(new StringReader(withoutDeclaration(document)));
  }

  /** Drops a leading byte order mark and XML declaration, which mean nothing once decoded. */
  public static String withoutDeclaration(String document) {
    String text = document.startsWith("\uFEFF") ? document.substring(1) : document;
    boolean declared = text.startsWith("<?xml") && text.length() > 5 && text.charAt(5) <= ' ';
    int end = declared ? text.indexOf("?>") : -1;
    return end < 0 ? text : text.substring(end + 2).stripLeading();
  }

  private static int firstForbidden(String text) {
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ') {
        if (c != '\n' && c != '\r' && c != '\t') {
          return i;
        }
      } else if (c >= Character.MIN_SURROGATE) {
        if (startsPair(text, i)) {
          i++;
        } else if (c <= Character.MAX_SURROGATE || c >= 0xFFFE) {
          return i;
        }
      }
    }
    return -1;
  }

  private static boolean startsPair(String text, int index) {
    return Character.isHighSurrogate(text.charAt(index))
        && index + 1 < text.length()
        && Character.isLowSurrogate(text.charAt(index + 1));
  }
}
