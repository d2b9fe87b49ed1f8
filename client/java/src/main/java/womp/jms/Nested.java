package womp.jms;

import java.util.AbstractList;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A map or a list within a body, which ActiveMQ's client can send. JMS does not let a program make
 * one, but a program may read one and send it on.
 */
sealed interface Nested {
  /** A map that cannot be changed. */
  final class Entries extends AbstractMap<String, Object> implements Nested {
    private final Map<String, Object> entries;

    Entries(Map<String, Object> entries) {
      this.entries = Collections.unmodifiableMap(entries);
    }

    @Override
    public Set<Entry<String, Object>> entrySet() {
      return entries.entrySet();
    }
  }

  /** A list that cannot be changed. */
  final class Items extends AbstractList<Object> implements Nested {
    private final List<Object> items;

    Items(List<Object> items) {
      this.items = items;
    }

    @Override
    public Object get(int index) {
      return items.get(index);
    }

    @Override
    public int size() {
      return items.size();
    }
  }
}
