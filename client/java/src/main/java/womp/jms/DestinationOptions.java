package womp.jms;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The options after a destination's name, as in {@code orders?consumer.exclusive=true}. The server
 * obeys and checks them. The driver reads only those that change how it prefetches.
 */
final class DestinationOptions {
  private static final Pattern START =
      Pattern.compile("(?i)\\?(?:[^?]*&)?(?:consumer\\.[^=&?]*|filter-string)=");
  private static final Pattern EXCLUSIVE = Pattern.compile("(?i)[?&](?:consumer\\.)?exclusive=true(?:&|$)");
  private static final Pattern PREFETCH = Pattern.compile("(?i)[?&]consumer\\.prefetchSize=(\\d{1,9})(?:&|$)");

  private DestinationOptions() {}

  /** Returns where the options start that may hold a comma, or the name's length. */
  static int start(String name) {
    Matcher options = START.matcher(name);
    return options.find() ? options.start() : name.length();
  }

  static boolean isExclusive(NamedDestination destination) {
    return EXCLUSIVE.matcher(destination.name()).find();
  }

  /** Returns the prefetch that the options ask for, but at least the minimum, or else the fallback. */
  static int prefetch(NamedDestination destination, int minimum, int fallback) {
    Matcher option = PREFETCH.matcher(destination.name());
    return option.find() ? Math.max(minimum, Integer.parseInt(option.group(1))) : fallback;
  }
}
