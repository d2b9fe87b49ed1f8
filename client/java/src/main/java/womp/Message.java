package womp;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import womp.internal.Deadline;
import womp.internal.HeaderTypes;
import womp.internal.Reply;
import womp.internal.Request;
import womp.internal.Xml;

/**
 * A body and its headers. It is immutable. A received message can be forwarded as it is.
 *
 * <pre>{@code
 * Message.ofText("two crates").priority(7).header("region", "NL").build()
 * }</pre>
 */
public final class Message {
  private final Builder fields;
  /** The delivery that the message came from, or null if the application built the message. */
  private final Reply received;

  private Message(Builder fields, Reply received) {
    this.fields = fields;
    this.received = received;
  }

  /** Starts a message that holds text. */
  public static Builder ofText(String text) {
    return new Builder(Objects.requireNonNull(text, "text"), null, false);
  }

  /** Starts a message that holds a copy of any bytes. */
  public static Builder ofBytes(byte[] bytes) {
    return new Builder(null, bytes.clone(), false);
  }

  /**
   * Starts a message that holds an XML document, less its declaration.
   *
   * @throws IllegalArgumentException if it is not well-formed
   */
  public static Builder ofXml(String document) {
    String xml = Xml.withoutDeclaration(document);
    try {
      XMLStreamReader reader = Xml.read(xml);
      while (reader.hasNext()) {
        if (reader.next() == XMLStreamConstants.DTD) { // an envelope can hold a DTD only as text
          return ofText(xml).contentType("application/xml");
        }
      }
    } catch (XMLStreamException e) {
      throw new IllegalArgumentException("the XML is not well-formed: " + e.getMessage(), e);
    }
    return new Builder(xml, null, true).contentType("application/xml");
  }

  static Message from(Reply reply) {
    Builder fields = new Builder(reply.bytes == null ? reply.text : null, reply.bytes, false);
    fields.headers.putAll(reply.xHeaders);
    fields.persistent = reply.persistent;
    fields.priority = reply.priority;
    fields.timeToLiveMillis = reply.timeToLive;
    fields.correlationId = reply.correlationId;
    fields.contentType = reply.contentType;
    fields.replyTo = reply.replyTo;
    fields.key = reply.key;
    fields.group = reply.group;
    return new Message(fields, reply);
  }

  /**
   * Returns the PUT without correlation-id and reply-to, which a request or an answer sets itself.
   */
  Request toUnaddressedPut(String destination) {
    Request put =
        new Request("PUT")
            .header("destination", Objects.requireNonNull(destination, "destination"))
            .header("key", fields.key)
            .header("group", fields.group)
            .header("duplicate-id", fields.duplicateId);
    if (fields.persistent != null) {
      put.header("delivery-mode", fields.persistent ? "PERSISTENT" : "NONPERSISTENT");
    }
    if (fields.priority != Builder.DEFAULT_PRIORITY) {
      put.header("priority", fields.priority);
    }
    if (fields.timeToLiveMillis > 0) {
      put.header("time-to-live", fields.timeToLiveMillis);
    }
    if (fields.delayMillis > 0) {
      put.header("delay", fields.delayMillis);
    }
    if (fields.schedule != null) {
      fields.schedule.addTo(put);
    }
    fields.headers.forEach(put::xHeader);
    if (fields.bytes != null) {
      return put.bytes(fields.bytes, fields.contentType);
    }
    return fields.xml
        ? put.xml(fields.text, fields.contentType)
        : put.text(fields.text, fields.contentType);
  }

  Request toPut(String destination) {
    return toUnaddressedPut(destination)
        .header("correlation-id", fields.correlationId)
        .header("reply-to", fields.replyTo);
  }

  /** Returns the PUT that answers a request with this message. */
  Request toAnswer(Message request) {
    String replyTo =
        request
            .replyTo()
            .orElseThrow(() -> new IllegalArgumentException("the request has no reply-to"));
    return toUnaddressedPut(replyTo)
        .header("correlation-id", request.correlationId().or(request::id).orElse(null))
        .header("reply-to", fields.replyTo);
  }

  /** Returns the body as text; bytes are read as UTF-8. */
  public String text() {
    return fields.bytes == null ? fields.text : new String(fields.bytes, StandardCharsets.UTF_8);
  }

  /** Returns a copy of the body as bytes; text is written as UTF-8. */
  public byte[] bytes() {
    return fields.bytes == null
        ? fields.text.getBytes(StandardCharsets.UTF_8)
        : fields.bytes.clone();
  }

  /** Reports whether the body is held as bytes. */
  public boolean isBinary() {
    return fields.bytes != null;
  }

  /** Returns the application's headers, in order: strings, booleans and boxed numbers. */
  public Map<String, Object> headers() {
    return Collections.unmodifiableMap(fields.headers);
  }

  /** Returns the priority, 0 to 9. */
  public int priority() {
    return fields.priority;
  }

  /** Reports false if the message does not outlive a restart of the server. */
  public boolean isPersistent() {
    return !Boolean.FALSE.equals(fields.persistent);
  }

  /** Returns how long after its timestamp the message expires. */
  public Optional<Duration> timeToLive() {
    return Optional.of(Duration.ofMillis(fields.timeToLiveMillis)).filter(time -> !time.isZero());
  }

  /** Returns the id that ties an answer to its request. */
  public Optional<String> correlationId() {
    return Optional.ofNullable(fields.correlationId);
  }

  /** Returns the body's media type. */
  public Optional<String> contentType() {
    return Optional.ofNullable(fields.contentType);
  }

  /** Returns where an answer should go. */
  public Optional<String> replyTo() {
    return Optional.ofNullable(fields.replyTo);
  }

  /** Returns the name that the message can be fetched by. */
  public Optional<String> key() {
    return Optional.ofNullable(fields.key);
  }

  /** Returns the group within which the message keeps its order. */
  public Optional<String> group() {
    return Optional.ofNullable(fields.group);
  }

  /** Returns the server's id for a received message. */
  public Optional<String> id() {
    return Optional.ofNullable(received).map(reply -> reply.messageId);
  }

  /** Returns the queue or topic that a received message came from. */
  public Optional<String> destination() {
    return Optional.ofNullable(received).map(reply -> reply.destination);
  }

  /** Returns when the server accepted a received message. */
  public Optional<Instant> timestamp() {
    return Optional.ofNullable(received).map(reply -> Instant.ofEpochMilli(reply.timestamp));
  }

  /** Returns the destination that a dead letter came from. */
  public Optional<String> originalDestination() {
    return Optional.ofNullable(received).map(reply -> reply.originalDestination);
  }

  /** Returns the time-to-live that a dead letter had. It no longer expires. */
  public Optional<Duration> originalTimeToLive() {
    return Optional.ofNullable(received).map(reply -> reply.originalTimeToLive).map(Duration::ofMillis);
  }

  /** Returns why the message was dead-lettered. */
  public Optional<String> deadReason() {
    return Optional.ofNullable(received).map(reply -> reply.deadReason);
  }

  /** Starts a new message with this one's body and headers. */
  public Builder toBuilder() {
    return fields.copy();
  }

  @Override
  public String toString() {
    String size = isBinary() ? fields.bytes.length + " bytes" : fields.text.length() + " chars";
    return "Message[" + id().map(id -> id + ", ").orElse("") + size + ", " + fields.headers + "]";
  }

  /** Gathers a message's headers. Null clears an optional header. */
  public static final class Builder {
    private static final int DEFAULT_PRIORITY = 4;

    private final String text;
    private final byte[] bytes;
    private final boolean xml;
    private final Map<String, Object> headers = new LinkedHashMap<>();
    private Boolean persistent;
    private int priority = DEFAULT_PRIORITY;
    private long timeToLiveMillis;
    private long delayMillis;
    private Schedule schedule;
    private String correlationId;
    private String contentType;
    private String replyTo;
    private String key;
    private String group;
    private String duplicateId;

    private Builder(String text, byte[] bytes, boolean xml) {
      this.text = text;
      this.bytes = bytes;
      this.xml = xml;
    }

    /** Sets an application's header to a String, Boolean, Byte, Short, Integer, Long, Float or Double. */
    public Builder header(String name, Object value) {
      Objects.requireNonNull(name, "name");
      if (value == null) {
        headers.remove(name);
      } else if (HeaderTypes.of(value) == null) {
        throw new IllegalArgumentException(
            "the header " + name + " is a " + value.getClass().getName()
                + "; it must be a String, a Boolean or a boxed number");
      } else {
        headers.put(name, value);
      }
      return this;
    }

    /**
     * Sets whether the message survives a restart. By default it does, unless the server is
     * configured otherwise.
     */
    public Builder persistent(boolean persistent) {
      this.persistent = persistent;
      return this;
    }

    /** Sets the priority, from 0 to 9. The default is 4, and the highest goes first. */
    public Builder priority(int priority) {
      if (priority < 0 || priority > 9) {
        throw new IllegalArgumentException("priority is " + priority + "; it must be 0 to 9");
      }
      this.priority = priority;
      return this;
    }

    /** Sets how long the message may wait to be delivered; zero is for ever. */
    public Builder timeToLive(Duration timeToLive) {
      timeToLiveMillis = Deadline.millis(timeToLive, "timeToLive");
      return this;
    }

    /** Delays the message's delivery. */
    public Builder delay(Duration delay) {
      delayMillis = Deadline.millis(delay, "delay");
      return this;
    }

    /** Has the server keep the message, and send a copy at each of the schedule's times. */
    public Builder schedule(Schedule schedule) {
      this.schedule = schedule;
      return this;
    }

    /** Sets the id that ties an answer to its request. */
    public Builder correlationId(String correlationId) {
      this.correlationId = correlationId;
      return this;
    }

    /** Sets the body's media type. */
    public Builder contentType(String contentType) {
      this.contentType = contentType;
      return this;
    }

    /** Sets where an answer should go. */
    public Builder replyTo(String replyTo) {
      this.replyTo = replyTo;
      return this;
    }

    /** Sets a name that the message can be fetched by. */
    public Builder key(String key) {
      this.key = key;
      return this;
    }

    /** Puts the message in a group, whose messages go in order to one consumer at a time. */
    public Builder group(String group) {
      this.group = group;
      return this;
    }

    /** Has the server drop a later message with this id, from whichever process it comes. */
    public Builder duplicateId(String duplicateId) {
      this.duplicateId = duplicateId;
      return this;
    }

    /** Returns the message. The builder can go on to make others. */
    public Message build() {
      return new Message(copy(), null);
    }

    private Builder copy() {
      Builder copy = new Builder(text, bytes, xml);
      copy.headers.putAll(headers);
      copy.persistent = persistent;
      copy.priority = priority;
      copy.timeToLiveMillis = timeToLiveMillis;
      copy.delayMillis = delayMillis;
      copy.schedule = schedule;
      copy.correlationId = correlationId;
      copy.contentType = contentType;
      copy.replyTo = replyTo;
      copy.key = key;
      copy.group = group;
      copy.duplicateId = duplicateId;
      return copy;
    }
  }
}
