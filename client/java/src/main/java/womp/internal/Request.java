package womp.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * A request, encoded as it is built, so that sending it again is a copy. A value that XML cannot
 * carry is an {@link IllegalArgumentException}.
 */
public final class Request {
  /** Marks a base64 body as text that XML could not carry. */
  private static final String UTF8_PARAMETER = "charset=utf-8";

  private static final Pattern QUOTED_OR_FORM_FEED = Pattern.compile("'[^']*'|\"[^\"]*\"|\\f");

  private static final byte[] OPEN = "<message><headers>".getBytes(US_ASCII);
  private static final byte[] MIDDLE = "</headers>".getBytes(US_ASCII);
  private static final byte[] CLOSE = "</message>".getBytes(US_ASCII);
  private static final byte[] NOTHING = {};

  final String command;
  private final Bytes headers = new Bytes(192);
  private String bodyStart = "";
  private byte[] body = NOTHING;
  private String bodyEnd = "";

  /** Starts a request with the command's wire name. */
  public Request(String command) {
    this.command = command;
    if (!command.equals("PUT")) {
      header("command", command);
    }
  }

  /** Returns a request with the same headers, to which more can be added. */
  public Request copy() {
    Request copy = new Request(command);
    copy.headers.size = 0;
    copy.headers.add(headers);
    return copy;
  }

  /** Adds a header, unless the value is null. */
  public Request header(String name, String value) {
    if (value != null) {
      String carried = name.equals("selector") ? withoutFormFeeds(value) : value;
      byte[] content = Xml.escape(carried, false, name).getBytes(UTF_8);
      headers.markup("<").markup(name).markup(">").add(content);
      headers.markup("</").markup(name).markup(">");
    }
    return this;
  }

  /** JMS counts a form feed outside quotes as white space, and XML cannot carry one. */
  private static String withoutFormFeeds(String selector) {
    return QUOTED_OR_FORM_FEED
        .matcher(selector)
        .replaceAll(found -> found.group().equals("\f") ? " " : "$0");
  }

  /** Adds a header that holds a number. */
  public Request header(String name, long value) {
    return header(name, Long.toString(value));
  }

  /** Adds a flag, if it is on. */
  public Request flag(String name, boolean on) {
    if (on) {
      headers.markup("<").markup(name).markup("/>");
    }
    return this;
  }

  /** Adds an x-header with the type of its value. */
  public Request xHeader(String name, Object value) {
    return named("x-header", name, HeaderTypes.of(value), value.toString());
  }

  /** Adds a parameter for the rule. */
  public Request param(String name, String value) {
    return named("param", name, null, value);
  }

  private Request named(String element, String name, String type, String value) {
    byte[] id = Xml.escape(name, true, "a header's name").getBytes(UTF_8);
    byte[] content = Xml.escape(value, false, name).getBytes(UTF_8);
    headers.markup("<").markup(element).markup(" id=\"").add(id);
    if (type != null) {
      headers.markup("\" type=\"").markup(type);
    }
    headers.markup("\">").add(content).markup("</").markup(element).markup(">");
    return this;
  }

  /** Sets a text body. Text that XML cannot carry goes as base64, and its type says so. */
  public Request text(String text, String contentType) {
    if (Xml.carries(text)) {
      byte[] content = Xml.escapeCarried(text, false).getBytes(UTF_8);
      return body("<body>", content, "</body>", contentType);
    }
    String type = contentType == null ? "text/plain" : contentType;
    if (!saysUtf8(type)) {
      type += "; " + UTF8_PARAMETER;
    }
    return bytes(Xml.utf8(text, "the body"), type);
  }

  static boolean saysUtf8(String contentType) {
    return contentType != null && contentType.toLowerCase(Locale.ROOT).contains(UTF8_PARAMETER);
  }

  /** Sets a body of XML, which must be known to be well-formed and to have no declaration. */
  public Request xml(String xml, String contentType) {
    return body("<payload>", xml.getBytes(UTF_8), "</payload>", contentType);
  }

  /** Sets a binary body. */
  public Request bytes(byte[] bytes, String contentType) {
    byte[] content = Base64.getEncoder().encode(bytes);
    return body("<body encoding=\"base64\">", content, "</body>", contentType);
  }

  private Request body(String start, byte[] content, String end, String contentType) {
    bodyStart = start;
    body = content;
    bodyEnd = end;
    return header("content-type", contentType);
  }

  int size() {
    return headers.size + bodyStart.length() + body.length + bodyEnd.length();
  }

  /** Writes the frame, with further headers that are given as ASCII markup. */
  void writeTo(Bytes out, String moreHeaders) {
    int length = OPEN.length + moreHeaders.length() + size() + MIDDLE.length + CLOSE.length;
    out.markup(Integer.toString(length)).markup("\n");
    out.add(OPEN).add(headers).markup(moreHeaders).add(MIDDLE);
    out.markup(bodyStart).add(body).markup(bodyEnd).add(CLOSE);
  }
}
