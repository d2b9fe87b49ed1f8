package womp.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Reads the envelopes that a server writes: UTF-8, in the standard spelling. It works on the bytes
 * of the read buffer, because starting one of the JDK's parsers costs more than a whole reply does
 * here. Elements that it does not know are skipped.
 */
final class ReplyParser {
  private final byte[] in;
  private final int end;
  private int at;

  // The start tag that was read last.
  private String name;
  private boolean empty;
  private String id;
  private String type;
  private String encoding;
  private String code;
  /** All attributes, which are collected only inside the statistics. */
  private Map<String, String> attributes;

  private ReplyParser(byte[] in, int start, int end) {
    this.in = in;
    this.at = start;
    this.end = end;
  }

  static Reply parse(byte[] in, int start, int end) throws ProtocolException {
    ReplyParser parser = new ReplyParser(in, start, end);
    try {
      if (!parser.child() || !parser.name.equals("message")) {
        throw new IllegalArgumentException("its root is not <message>");
      }
      return parser.message();
    } catch (IllegalArgumentException e) {
      throw new ProtocolException("the server's reply cannot be read: " + e.getMessage());
    }
  }

  private Reply message() {
    Reply reply = new Reply();
    for (boolean more = !empty; more && child(); ) {
      switch (name) {
        case "headers" -> headers(reply);
        case "body" -> body(reply);
        case "messages" -> listing(reply);
        case "stats" -> stats(reply);
        default -> skip();
      }
    }
    if (reply.bytes != null && Request.saysUtf8(reply.contentType)) {
      restoreText(reply);
    }
    return reply;
  }

  /** Undoes what {@link Request#text} does with text that XML cannot carry. */
  private static void restoreText(Reply reply) {
    String text = new String(reply.bytes, UTF_8);
    if (!Xml.carries(text) && Arrays.equals(text.getBytes(UTF_8), reply.bytes)) {
      reply.text = text;
      reply.bytes = null;
    }
  }

  private void listing(Reply reply) {
    reply.messages = new ArrayList<>();
    for (boolean more = !empty; more && child(); ) {
      reply.messages.add(message());
    }
  }

  private void stats(Reply reply) {
    reply.stats = new HashMap<>();
    attributes = new LinkedHashMap<>();
    for (boolean more = !empty; more && child(); ) {
      reply.stats.computeIfAbsent(name, first -> new ArrayList<>()).add(new LinkedHashMap<>(attributes));
      skip();
      attributes.clear();
    }
    attributes = null;
  }

  private void body(Reply reply) {
    if ("base64".equals(encoding)) {
      String encoded = text();
      try {
        reply.bytes = Base64.getDecoder().decode(encoded);
      } catch (IllegalArgumentException brokenIntoLines) {
        reply.bytes = Base64.getMimeDecoder().decode(encoded);
      }
    } else {
      reply.text = text();
    }
  }

  private void headers(Reply reply) {
    for (boolean more = !empty; more && child(); ) {
      switch (name) {
        case "command" -> reply.command = text();
        case "status" -> reply.status = text();
        case "request-id" -> reply.requestId = text();
        case "subscription" -> reply.subscription = text();
        case "destination" -> reply.destination = text();
        case "message-id" -> reply.messageId = text();
        case "timestamp" -> reply.timestamp = Long.parseLong(text());
        case "delivery-mode" -> reply.persistent = text().equals("PERSISTENT");
        case "priority" -> reply.priority = Integer.parseInt(text());
        case "time-to-live" -> reply.timeToLive = Long.parseLong(text());
        case "delay" -> reply.delay = Long.parseLong(text());
        case "correlation-id" -> reply.correlationId = text();
        case "content-type" -> reply.contentType = text();
        case "reply-to" -> reply.replyTo = text();
        case "key" -> reply.key = text();
        case "group" -> reply.group = text();
        case "redelivered" -> reply.redelivered = flag();
        case "delivery-count" -> reply.deliveryCount = Integer.parseInt(text());
        case "ack-id" -> reply.ackId = text();
        case "original-destination" -> reply.originalDestination = text();
        case "dead-reason" -> reply.deadReason = text();
        case "original-time-to-live" -> reply.originalTimeToLive = Long.valueOf(text());
        case "state" -> reply.state = text();
        case "duplicate" -> reply.duplicate = flag();
        case "count" -> reply.count = Long.parseLong(text());
        case "incomplete" -> reply.incomplete = Reply.error(code, text());
        case "next" -> reply.next = text();
        case "leader" -> reply.leader = text();
        case "x-header" -> xHeader(reply);
        case "error" -> {
          reply.errorCode = code == null ? "error" : code;
          reply.errorText = text();
        }
        default -> skip();
      }
    }
  }

  private void xHeader(Reply reply) {
    if (reply.xHeaders.isEmpty()) {
      reply.xHeaders = new LinkedHashMap<>();
    }
    String text = text();
    try {
      reply.xHeaders.put(id, HeaderTypes.parse(type, text));
    } catch (IllegalArgumentException unknownToJava) {
      reply.xHeaders.put(id, text);
    }
  }

  private boolean flag() {
    return !text().equals("false");
  }

  private void skip() {
    for (boolean more = !empty; more && child(); ) {
      skip();
    }
  }

  /** Reads the next start tag; or the enclosing element's end tag, and then returns false. */
  private boolean child() {
    while (true) {
      at = find('<', at) + 1;
      switch (peek()) {
        case '/' -> {
          at = find('>', at) + 1;
          return false;
        }
        case '?' -> at = find("?>") + 2;
        case '!' -> at = find(startsWith("![CDATA[") ? "]]>" : "-->") + 3;
        default -> {
          startTag();
          return true;
        }
      }
    }
  }

  private void startTag() {
    name = name();
    id = null;
    type = null;
    encoding = null;
    code = null;
    for (byte b = peek(); b != '>' && b != '/'; b = peek()) {
      if (b >= 0 && b <= ' ') {
        at++;
      } else {
        attribute();
      }
    }
    empty = peek() == '/';
    at = find('>', at) + 1;
  }

  private void attribute() {
    String attribute = name();
    while (peek() != '"' && peek() != '\'') {
      at++;
    }
    int close = find((char) peek(), at + 1);
    String value = unescape(at + 1, close);
    at = close + 1;
    if (attributes != null) {
      attributes.put(attribute, value);
    }
    switch (attribute) {
      case "id" -> id = value;
      case "type" -> type = value;
      case "encoding" -> encoding = value;
      case "code" -> code = value;
      default -> { }
    }
  }

  private String name() {
    int start = at;
    for (byte b = peek(); (b > ' ' || b < 0) && b != '>' && b != '/' && b != '='; b = peek()) {
      at++;
    }
    return new String(in, start, at - start, ISO_8859_1);
  }

  /** Reads the content of the element that was just opened, and its end tag. */
  private String text() {
    if (empty) {
      return "";
    }
    String text = characters();
    if (peek() != '/') {
      StringBuilder joined = new StringBuilder(text);
      while (startsWith("![CDATA[")) {
        int start = at + "![CDATA[".length();
        at = find("]]>") + 3;
        joined.append(new String(in, start, at - 3 - start, UTF_8)).append(characters());
      }
      if (peek() != '/') {
        throw new IllegalArgumentException("<" + name + "> holds markup, not text");
      }
      text = joined.toString();
    }
    at = find('>', at) + 1;
    return text;
  }

  private String characters() {
    int start = at;
    at = find('<', at) + 1;
    return unescape(start, at - 1);
  }

  private String unescape(int start, int stop) {
    String raw = new String(in, start, stop - start, UTF_8);
    int reference = raw.indexOf('&');
    if (reference < 0) {
      return raw;
    }
    StringBuilder text = new StringBuilder(raw.length());
    int copied = 0;
    for (; reference >= 0; reference = raw.indexOf('&', copied)) {
      int semicolon = raw.indexOf(';', reference);
      if (semicolon < 0) {
        throw new IllegalArgumentException("a reference has no end");
      }
      text.append(raw, copied, reference);
      text.appendCodePoint(referent(raw.substring(reference + 1, semicolon)));
      copied = semicolon + 1;
    }
    return text.append(raw, copied, raw.length()).toString();
  }

  private static int referent(String reference) {
    return switch (reference) {
      case "lt" -> '<';
      case "gt" -> '>';
      case "amp" -> '&';
      case "quot" -> '"';
      case "apos" -> '\'';
      default -> {
        if (!reference.startsWith("#")) {
          throw new IllegalArgumentException("unknown entity &" + reference + ";");
        }
        yield reference.startsWith("#x")
            ? Integer.parseInt(reference.substring(2), 16)
            : Integer.parseInt(reference.substring(1));
      }
    };
  }

  private byte peek() {
    if (at >= end) {
      throw truncated();
    }
    return in[at];
  }

  private boolean startsWith(String markup) {
    for (int i = 0; i < markup.length(); i++) {
      if (at + i >= end || in[at + i] != markup.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  private int find(String markup) {
    for (at = find(markup.charAt(0), at); !startsWith(markup); ) {
      at = find(markup.charAt(0), at + 1);
    }
    return at;
  }

  private int find(char wanted, int from) {
    for (int i = from; i < end; i++) {
      if (in[i] == wanted) {
        return i;
      }
    }
    throw truncated();
  }

  private static IllegalArgumentException truncated() {
    return new IllegalArgumentException("it ends inside its XML");
  }
}
