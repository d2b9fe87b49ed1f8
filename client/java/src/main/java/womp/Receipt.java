package womp;

import java.util.Optional;
import womp.internal.Reply;

/** The server's confirmation of a send. */
public final class Receipt {
  private final String messageId;
  private final boolean duplicate;

  Receipt(Reply reply) {
    messageId = reply.messageId;
    duplicate = reply.duplicate;
  }

  /** Returns the message's id. It is empty if the confirmation that held it was lost on the way. */
  public Optional<String> messageId() {
    return Optional.ofNullable(messageId);
  }

  /** Reports whether the server already had the message, and so did not store it again. */
  public boolean isDuplicate() {
    return duplicate;
  }

  @Override
  public String toString() {
    return "Receipt[" + messageId + (duplicate ? ", duplicate]" : "]");
  }
}
