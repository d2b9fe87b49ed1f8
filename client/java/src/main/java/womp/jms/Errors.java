package womp.jms;

import javax.jms.IllegalStateException;
import javax.jms.InvalidDestinationException;
import javax.jms.InvalidSelectorException;
import javax.jms.JMSException;
import javax.jms.JMSSecurityException;
import javax.jms.ResourceAllocationException;
import javax.jms.TransactionRolledBackException;
import womp.WompException;

/** Gives each failure the exception that JMS names for it. */
final class Errors {
  private Errors() {}

  static JMSException of(WompException cause) {
    String text = cause.getMessage();
    String code = cause.code();
    JMSException named =
        switch (code) {
          case "not-found", "bad-destination" -> new InvalidDestinationException(text, code);
          case "bad-selector" -> new InvalidSelectorException(text, code);
          case "unauthenticated", "forbidden" -> new JMSSecurityException(text, code);
          case "queue-full", "store-full", "too-large" -> new ResourceAllocationException(text, code);
          case WompException.ROLLED_BACK -> new TransactionRolledBackException(text, code);
          case WompException.CLOSED -> new IllegalStateException(text, code);
          default -> new JMSException(text, code);
        };
    return caused(named, cause);
  }

  static <T extends JMSException> T caused(T exception, Exception cause) {
    exception.setLinkedException(cause);
    exception.initCause(cause);
    return exception;
  }
}
