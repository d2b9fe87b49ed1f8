package womp.jms;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Set;
import womp.internal.Reply;

/**
 * Remembers the messages that a connection last acknowledged automatically. The client does not
 * wait for those acknowledgements, so a broken socket can lose them, but JMS still forbids
 * delivering the messages again.
 */
final class DuplicateFilter {
  private static final int CAPACITY = 8192;

  /**
   * Identifies one copy of a message. The id alone is not enough, because copies share the id and
   * can meet in a dead-letter queue.
   */
  private record Entry(String backlog, String destination, String origin, String messageId) {
    Entry(String backlog, Reply delivery) {
      this(backlog, delivery.destination, delivery.originalDestination, delivery.messageId);
    }
  }

  private final Deque<Entry> recent = new ArrayDeque<>();
  /** The messages that were acknowledged on an earlier socket, and so may be redelivered. */
  private final Set<Entry> inDoubt = new LinkedHashSet<>();
  private Object socket;

  synchronized void add(String backlog, Reply delivery) {
    if (backlog == null) {
      return;
    }
    Entry entry = new Entry(backlog, delivery);
    if (delivery.isRevoked()) {
      markInDoubt(entry);
    } else {
      if (recent.size() == CAPACITY) {
        recent.remove();
      }
      recent.add(entry);
    }
  }

  /**
   * Reports whether the application has consumed this message before, and forgets the message if
   * so.
   */
  synchronized boolean takeDuplicate(String backlog, Reply delivery) {
    if (backlog == null) {
      return false;
    }
    if (delivery.socket() != socket) {
      socket = delivery.socket();
      recent.forEach(this::markInDoubt);
      recent.clear();
    }
    return !inDoubt.isEmpty() && inDoubt.remove(new Entry(backlog, delivery));
  }

  private void markInDoubt(Entry entry) {
    inDoubt.add(entry);
    if (inDoubt.size() > 2 * CAPACITY) {
      inDoubt.remove(inDoubt.iterator().next());
    }
  }
}
