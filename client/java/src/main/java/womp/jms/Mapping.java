package womp.jms;

/** The names by which JMS's parts travel; spec/jms.md defines them. */
final class Mapping {
  static final String ID_PREFIX = "ID:";

  // Content types.
  static final String NO_BODY = "application/vnd.womp.no-body";
  static final String NULL_TEXT = "application/vnd.womp.null-text";
  static final String MAP = "application/vnd.womp.map+xml";
  static final String STREAM = "application/vnd.womp.stream+xml";
  static final String OBJECT = "application/x-java-serialized-object";

  // Headers that travel as x-headers.
  static final String MESSAGE_ID = "JMSMessageID";
  static final String TIMESTAMP = "JMSTimestamp";
  static final String EXPIRATION = "JMSExpiration";
  static final String TYPE = "JMSType";
  static final String CORRELATION_ID = "JMSCorrelationID";

  // Properties that travel as the wire's own headers.
  static final String GROUP = "JMSXGroupID";
  static final String DELIVERY_COUNT = "JMSXDeliveryCount";
  static final String CONTENT_TYPE = "JMS_WOMP_ContentType";
  static final String KEY = "JMS_WOMP_Key";
  static final String DELAY = "JMS_WOMP_Delay";
  static final String DUPLICATE_ID = "JMS_WOMP_DuplicateID";
  static final String ORIGINAL_DESTINATION = "JMS_WOMP_OriginalDestination";
  static final String DEAD_REASON = "JMS_WOMP_DeadReason";
  static final String ORIGINAL_TIME_TO_LIVE = "JMS_WOMP_OriginalTimeToLive";

  /** How many milliseconds the sender's expiration may be from the server's, and still be shown. */
  static final long MAX_EXPIRATION_DRIFT = 1000;

  private Mapping() {}

  /** Returns the JMSExpiration of a message. */
  static long expiration(long timestamp, long timeToLive) {
    return timeToLive == 0 ? 0 : timestamp + Math.min(timeToLive, Long.MAX_VALUE - timestamp);
  }
}
