package womp.jms;

import jakarta.jms.IllegalStateException;
import jakarta.jms.IllegalStateRuntimeException;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.InvalidClientIDRuntimeException;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.InvalidDestinationRuntimeException;
import jakarta.jms.InvalidSelectorException;
import jakarta.jms.InvalidSelectorRuntimeException;
import jakarta.jms.JMSException;
import jakarta.jms.JMSRuntimeException;
import jakarta.jms.JMSSecurityException;
import jakarta.jms.JMSSecurityRuntimeException;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageFormatRuntimeException;
import jakarta.jms.MessageNotWriteableException;
import jakarta.jms.MessageNotWriteableRuntimeException;
import jakarta.jms.ResourceAllocationException;
import jakarta.jms.ResourceAllocationRuntimeException;
import jakarta.jms.TransactionInProgressException;
import jakarta.jms.TransactionInProgressRuntimeException;
import jakarta.jms.TransactionRolledBackException;
import jakarta.jms.TransactionRolledBackRuntimeException;
import java.util.Map;

/** Calls the classic API for the simplified API, and throws the unchecked form of each exception. */
final class Unchecked {
  interface Query<T> {
    T get() throws JMSException;
  }

  interface Action {
    void run() throws JMSException;
  }

  private interface Constructor {
    JMSRuntimeException create(String message, String code, Throwable cause);
  }

  private static final Map<Class<? extends JMSException>, Constructor> UNCHECKED_FORMS =
      Map.of(
          IllegalStateException.class, IllegalStateRuntimeException::new,
          InvalidClientIDException.class, InvalidClientIDRuntimeException::new,
          InvalidDestinationException.class, InvalidDestinationRuntimeException::new,
          InvalidSelectorException.class, InvalidSelectorRuntimeException::new,
          JMSSecurityException.class, JMSSecurityRuntimeException::new,
          MessageFormatException.class, MessageFormatRuntimeException::new,
          MessageNotWriteableException.class, MessageNotWriteableRuntimeException::new,
          ResourceAllocationException.class, ResourceAllocationRuntimeException::new,
          TransactionInProgressException.class, TransactionInProgressRuntimeException::new,
          TransactionRolledBackException.class, TransactionRolledBackRuntimeException::new);

  private Unchecked() {}

  static <T> T get(Query<T> query) {
    try {
      return query.get();
    } catch (JMSException e) {
      throw of(e);
    }
  }

  static void run(Action action) {
    try {
      action.run();
    } catch (JMSException e) {
      throw of(e);
    }
  }

  private static JMSRuntimeException of(JMSException checked) {
    return UNCHECKED_FORMS
        .getOrDefault(checked.getClass(), JMSRuntimeException::new)
        .create(checked.getMessage(), checked.getErrorCode(), checked);
  }
}
