package womp.jms;

import jakarta.jms.JMSException;
import java.util.concurrent.atomic.AtomicInteger;

/** A connection that several contexts may use, and that closes with the last of them. */
final class SharedConnection {
  final JmsConnection connection;
  private final AtomicInteger contexts = new AtomicInteger();

  SharedConnection(JmsConnection connection) {
    this.connection = connection;
  }

  void retain() {
    contexts.incrementAndGet();
  }

  /** Is called when a context starts to close. The close of the last context must not wait for ever for a server. */
  void prepareRelease() {
    if (contexts.get() == 1) {
      connection.channel().limitReconnection();
    }
  }

  void release() throws JMSException {
    int remaining = contexts.decrementAndGet();
    if (remaining == 0) {
      connection.close();
    }
  }
}
