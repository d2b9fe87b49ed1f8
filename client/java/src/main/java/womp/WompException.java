package womp;

import java.io.IOException;

/** A request that the server refused, or that the client could not complete. */
public final class WompException extends IOException {
  /** No server could be reached, or the connection broke under a request that is not repeated. */
  public static final String CONNECTION_LOST = "connection-lost";

  /** No answer came in time. The message says whether the request may have taken effect. */
  public static final String TIMEOUT = "timeout";

  /** The client is closed, or has given up reconnecting. */
  public static final String CLOSED = "closed";

  /** Nothing in the transaction took effect. */
  public static final String ROLLED_BACK = "rolled-back";

  /** The transaction took effect whole or not at all, and the client could not learn which. */
  public static final String IN_DOUBT = "in-doubt";

  private static final long serialVersionUID = 1;

  /** The kind of failure. */
  private final String code;

  /** Makes an exception whose message is the code and the text. */
  public WompException(String code, String text) {
    super(code + ": " + text);
    this.code = code;
  }

  /** Returns the server's error code, such as "queue-full", or one of this class's constants. */
  public String code() {
    return code;
  }
}
