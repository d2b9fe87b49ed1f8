package womp.internal;

import java.util.List;
import java.util.Map;
import womp.WompException;

/**
 * What the server wrote: an answer or a delivery. The client's own failures take this form too, so
 * that every request ends in exactly one reply. A header that is absent is null or 0.
 */
public final class Reply {
  public String destination;
  public String messageId;
  public long timestamp;
  public boolean persistent = true;
  public int priority = 4;
  public long timeToLive;
  public long delay;
  public String correlationId;
  public String contentType;
  public String replyTo;
  public String key;
  public String group;
  public int deliveryCount;
  public boolean redelivered;
  public String originalDestination;
  public String deadReason;
  public Long originalTimeToLive;
  public String state;
  public Map<String, Object> xHeaders = Map.of();
  public String text = "";
  /** The body if it came as base64, else null. */
  public byte[] bytes;

  public boolean duplicate;
  public long count;
  public String next;
  public List<Reply> messages = List.of();
  /** The attributes of each element in the reply's statistics, by the element's name. */
  public Map<String, List<Map<String, String>>> stats = Map.of();
  /** Why a MOVE left messages behind, or null. */
  Reply incomplete;

  String command;
  String status;
  String errorCode;
  String errorText;
  String leader;
  String requestId;
  String subscription;
  String ackId;

  /** The connection that the reply came on. Only that connection can settle a delivery. */
  Connection connection;
  /**
   * Whether the subscription ends with the connection, so that the message is never redelivered.
   */
  boolean nonDurable;
  /** When the message expires and must no longer be handed to the application; 0 for never. */
  long expiresAtMillis;

  static Reply error(String code, String text) {
    Reply reply = new Reply();
    reply.status = "ERROR";
    reply.errorCode = code;
    reply.errorText = text;
    return reply;
  }

  /** Returns the reply whose {@link #exception} is like this one. */
  static Reply error(WompException failure) {
    return error(failure.code(), failure.getMessage().substring((failure.code() + ": ").length()));
  }

  /** Reports whether the request failed with this code. */
  public boolean is(String code) {
    return code.equals(errorCode);
  }

  /** Reports whether the request failed. */
  public boolean failed() {
    return errorCode != null;
  }

  /** Reports whether this is a delivery that waits to be settled. */
  public boolean isDelivery() {
    return ackId != null && errorCode == null;
  }

  /** Reports whether this is a delivery that the server took back when its socket was lost. */
  public boolean isRevoked() {
    return !nonDurable && !connection.isOpen();
  }

  /** Returns a value that differs, by identity, for each socket. */
  public Object socket() {
    return connection;
  }

  /** Returns this reply, or throws its error from the caller's stack. */
  public Reply check() throws WompException {
    if (errorCode != null) {
      throw exception();
    }
    return this;
  }

  /** Returns the count of a MOVE, or throws the reason why the MOVE left messages behind. */
  public long movedCount() throws WompException {
    if (incomplete != null) {
      throw new WompException(incomplete.errorCode, "moved " + count + ", and left others behind: " + incomplete.errorText);
    }
    return count;
  }

  /** Returns the reply's error as an exception. */
  public WompException exception() {
    return new WompException(errorCode, errorText);
  }
}
