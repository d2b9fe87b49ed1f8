package womp.jms;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import womp.internal.Reply;

/**
 * The messages that a connection last acknowledged automatically. Those acknowledgements are not
 * waited for, so a broken socket can lose them; JMS still forbids delivering the messages again.
 */
final class Acknowledged {
  private static final int REMEMBERED = 8192;

  /** Copies of a message share its id, and can meet in a dead-letter queue. */
  private record Entry(String backlog, String destination, String origin, String messageId) {
    Entry(String backlog, Reply delivery) {
      this(backlog, delivery.destination, delivery.originalDestination, delivery.messageId);
    }
  }

  private final Deque<Entry> recent = new ArrayDeque<>();
  /** Those that were acknowledged on an earlier socket, and so may come again. */
  private final Set<Entry> inDoubt = new LinkedHashSet<>();
  private Object socket;

  synchronized void add(String backlog, Reply delivery) {
    if (backlog == null) {
      return;
    }
    Entry entry = new Entry(backlog, delivery);
    if (delivery.isRevoked()) {
      doubt(entry);
    } else {
      if (recent.size() == REMEMBERED) {
        recent.remove();
      }
      recent.add(entry);
    }
  }

  /** Reports whether the application has consumed this message before. */
  synchronized boolean contains(String backlog, Reply delivery) {
    if (backlog == null) {
      return false;
    }
    if (delivery.socket() != socket) {
      socket = delivery.socket();
      recent.forEach(this::doubt);
      recent.clear();
    }
    return !inDoubt.isEmpty() && inDoubt.remove(new Entry(backlog, delivery));
  }

  private void doubt(Entry entry) {
    if (inDoubt.add(entry) && inDoubt.size() > 2 * REMEMBERED) {
      inDoubt.remove(inDoubt.iterator().next());
    }
  }
}
