package womp.jms;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Locale;
import java.util.Map;
import javax.jms.DeliveryMode;
import womp.internal.Channel;
import womp.internal.Reply;

/** Makes a read-only message of a delivery. It never fails: any body is at least text or bytes. */
final class MessageDecoder {
  private MessageDecoder() {}

  /**
   * Decodes a delivery. The session acknowledges the message, and is null for a browsed message.
   */
  static JmsMessage decode(Reply reply, JmsConnection connection, JmsSession session) {
    JmsMessage message = reply.contentType == null ? null : typed(reply, connection.allowedClasses);
    if (message == null) {
      message = reply.bytes == null ? new JmsTextMessage(reply.text) : new JmsBytesMessage(reply.bytes);
      set(message, Mapping.CONTENT_TYPE, reply.contentType);
    }
    message.setJMSMessageID(Mapping.ID_PREFIX + reply.messageId);
    message.setJMSTimestamp(reply.timestamp);
    message.setJMSDestination(connection.temporaries.destination(reply.destination));
    message.setJMSReplyTo(connection.temporaries.destination(reply.replyTo));
    message.setJMSDeliveryMode(reply.persistent ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
    message.setJMSPriority(reply.priority);
    message.setJMSRedelivered(reply.redelivered);
    message.setJMSCorrelationID(reply.correlationId);
    if (reply.deadReason == null) {
      message.setJMSExpiration(Mapping.expiration(reply.timestamp, reply.timeToLive));
    }
    properties(reply, message);
    message.received(session, reply);
    return message;
  }

  private static void properties(Reply reply, JmsMessage message) {
    message.properties.putAll(reply.xHeaders);
    sendersHeaders(message);
    Object type = message.properties.remove(Mapping.TYPE);
    if (type != null) {
      message.setJMSType(type.toString());
    }
    Object untrimmed = message.properties.remove(Mapping.CORRELATION_ID);
    String trimmed = reply.correlationId == null ? "" : reply.correlationId.strip();
    if (untrimmed != null && untrimmed.toString().strip().equals(trimmed)) {
      message.setJMSCorrelationID(untrimmed.toString());
    }
    set(message, Mapping.GROUP, reply.group);
    set(message, Mapping.KEY, reply.key);
    set(message, Mapping.ORIGINAL_DESTINATION, reply.originalDestination);
    set(message, Mapping.DEAD_REASON, reply.deadReason);
    set(message, Mapping.ORIGINAL_TIME_TO_LIVE, reply.originalTimeToLive);
    set(message, Mapping.DELIVERY_COUNT, reply.isDelivery() ? (Object) reply.deliveryCount : null);
  }

  /** Reads the x-headers that keep the id and the times which an OpenWire client gave a message. */
  private static void sendersHeaders(JmsMessage message) {
    Map<String, Object> properties = message.properties;
    if (properties.get(Mapping.MESSAGE_ID) instanceof String id && !id.isEmpty()) {
      properties.remove(Mapping.MESSAGE_ID);
      message.setJMSMessageID(id);
    }
    if (properties.get(Mapping.TIMESTAMP) instanceof Long timestamp) {
      properties.remove(Mapping.TIMESTAMP);
      message.setJMSTimestamp(timestamp);
    }
    if (properties.get(Mapping.EXPIRATION) instanceof Long expiration) {
      properties.remove(Mapping.EXPIRATION);
      long servers = message.getJMSExpiration();
      if (servers > 0 && expiration > 0 && Math.abs(expiration - servers) <= Mapping.MAX_EXPIRATION_DRIFT) {
        message.setJMSExpiration(expiration);
      }
    }
  }

  private static void set(JmsMessage message, String property, Object value) {
    if (value != null) {
      message.properties.put(property, value);
    }
  }

  /** Returns null unless the content type is one of JMS's and the body fits it. */
  private static JmsMessage typed(Reply reply, AllowedClasses allowed) {
    String type = reply.contentType.split(";", 2)[0].strip().toLowerCase(Locale.ROOT);
    boolean empty = reply.bytes == null ? reply.text.isEmpty() : reply.bytes.length == 0;
    try {
      return switch (type) {
        case Mapping.NO_BODY -> empty ? new JmsMessage() : null;
        case Mapping.NULL_TEXT -> empty ? new JmsTextMessage(null) : null;
        case Mapping.MAP -> new JmsMapMessage(TypedXml.readMap(textOf(reply)));
        case Mapping.STREAM -> new JmsStreamMessage(TypedXml.readStream(textOf(reply)));
        case Mapping.OBJECT ->
            new JmsObjectMessage(reply.bytes == null ? reply.text.getBytes(UTF_8) : reply.bytes, allowed);
        default -> null;
      };
    } catch (IllegalArgumentException e) {
      Channel.LOG.log(
          System.Logger.Level.WARNING,
          "the message {0} is not a valid {1}, and is delivered as it is: {2}",
          reply.messageId,
          type,
          e.getMessage());
      return null;
    }
  }

  private static String textOf(Reply reply) {
    return reply.bytes == null ? reply.text : new String(reply.bytes, UTF_8);
  }
}
