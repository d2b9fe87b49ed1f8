package womp.jms;

import static java.lang.System.Logger.Level.WARNING;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import womp.internal.Address;
import womp.internal.Channel;
import womp.internal.Deadline;

/**
 * A connection factory's servers, as a list of addresses or as one of ActiveMQ's URLs, such as
 * {@code failover:(tcp://a:9667,tcp://b:9667)?jms.clientID=shop}.
 */
record BrokerUrl(List<Address> addresses, boolean failover, Map<String, String> options) {
  /** A host may be called failover too, so a port number does not start a list. */
  private static final Pattern FAILOVER = Pattern.compile("(?i)failover:(?!\\d+\\s*(?:$|[,/?]))(?://)?\\s*");
  private static final Pattern PARENTHESISED = Pattern.compile("\\((.*?)\\)\\s*(?:\\?(.*))?", Pattern.DOTALL);
  private static final Pattern PLAIN_SCHEME = Pattern.compile("(?i)(^|,)\\s*(?:tcp|nio|auto|auto\\+nio)://");
  private static final Pattern TLS_SCHEME = Pattern.compile("(?i)(^|,)\\s*(?:auto\\+)?(?:nio\\+)?ssl://");

  private static final String MAX_ATTEMPTS = "maxReconnectAttempts";
  private static final String MAX_STARTUP_ATTEMPTS = "startupMaxReconnectAttempts";
  private static final String FIRST_DELAY = "initialReconnectDelay";
  private static final String MAX_DELAY = "maxReconnectDelay";
  private static final String PROPERTY_PREFIX = "jms.";
  /** The options that ask for what the driver does in any case. */
  private static final Set<String> ALWAYS_SO =
      Set.of("randomize=false", "jms.watchTopicAdvisories=false", "jms.useAsyncSend=false", "jms.alwaysSyncSend=true");

  static BrokerUrl parse(String url) {
    Matcher failover = FAILOVER.matcher(url.strip());
    boolean isFailover = failover.lookingAt();
    String rest = url.strip().substring(isFailover ? failover.end() : 0);
    Matcher list = PARENTHESISED.matcher(rest);
    boolean isList = isFailover && list.matches();
    if (isFailover && !isList && rest.startsWith("(")) {
      throw new IllegalArgumentException("a failover URL must have the form failover:(URL,URL)?OPTIONS");
    }
    List<Address> addresses = new ArrayList<>();
    Map<String, String> options = new LinkedHashMap<>();
    for (String member : isList ? list.group(1).split(",", -1) : new String[] {rest}) {
      String[] parts = member.split("\\?", 2);
      addresses.addAll(addressesIn(parts[0]));
      options.putAll(optionsIn(parts.length == 2 ? parts[1] : null));
    }
    options.putAll(optionsIn(isList ? list.group(2) : null));
    return new BrokerUrl(addresses, isFailover, options);
  }

  private static List<Address> addressesIn(String servers) {
    String plain = PLAIN_SCHEME.matcher(servers).replaceAll("$1womp://");
    return Address.parseAll(TLS_SCHEME.matcher(plain).replaceAll("$1womps://"));
  }

  private static Map<String, String> optionsIn(String query) {
    Map<String, String> options = new LinkedHashMap<>();
    for (String option : query == null ? new String[0] : query.strip().split("&")) {
      String[] parts = option.split("=", 2);
      if (parts.length == 2) {
        options.put(parts[0], URLDecoder.decode(parts[1], UTF_8));
      } else if (!option.isEmpty()) {
        throw new IllegalArgumentException("each option of a URL must have the form NAME=VALUE");
      }
    }
    return options;
  }

  /** Sets the factory's properties from the options, and logs each option that has no effect. */
  void configure(WompConnectionFactory factory) {
    options.forEach(
        (name, value) -> {
          boolean obeyed = apply(name, value, factory);
          if (!obeyed) {
            Channel.LOG.log(WARNING, "the option {0} in the broker URL has no effect", name);
          }
        });
  }

  private boolean apply(String name, String value, WompConnectionFactory factory) {
    switch (name) {
      case "jms.prefetchPolicy.all", "jms.prefetchPolicy.queuePrefetch" ->
          factory.setPrefetch(Math.max(1, WompConnectionFactory.count(name, value)));
      case "timeout", "jms.sendTimeout" -> factory.setTimeout(number(name) > 0 ? number(name) : Deadline.FOREVER_MILLIS);
      case MAX_ATTEMPTS -> factory.setReconnectTimeout(durationOfAttempts(name));
      case MAX_STARTUP_ATTEMPTS -> {
        return number(name) >= -1 && failover;
      }
      case FIRST_DELAY, MAX_DELAY -> {
        return options.containsKey(MAX_ATTEMPTS) || options.containsKey(MAX_STARTUP_ATTEMPTS);
      }
      case "wireFormat.maxInactivityDuration" -> {
        if (number(name) < 2) {
          return false;
        }
        factory.setHeartbeat(number(name) / 2);
      }
      default -> {
        String property = name.startsWith(PROPERTY_PREFIX) ? name.substring(PROPERTY_PREFIX.length()) : "";
        if (!factory.has(property)) {
          return ALWAYS_SO.contains(name + "=" + value.toLowerCase(Locale.ROOT));
        }
        factory.set(property, value);
      }
    }
    return true;
  }

  /** Returns how long the first connection is tried again while no server is there. */
  long startupMillis(long fallback) {
    if (!failover) {
      return 0;
    }
    boolean limited = options.containsKey(MAX_STARTUP_ATTEMPTS) && number(MAX_STARTUP_ATTEMPTS) >= 0;
    return limited ? durationOfAttempts(MAX_STARTUP_ATTEMPTS) : fallback;
  }

  /** Returns how long ActiveMQ's client takes over that many attempts, doubling its delay after each. */
  private long durationOfAttempts(String option) {
    long attempts = number(option);
    if (attempts < 0) {
      return Deadline.FOREVER_MILLIS;
    }
    double longest = options.containsKey(MAX_DELAY) ? number(MAX_DELAY) : 30_000;
    double delay = options.containsKey(FIRST_DELAY) ? Math.max(1, number(FIRST_DELAY)) : 10;
    double total = 0;
    for (; attempts > 0 && delay < longest; attempts--, delay *= 2) {
      total += delay;
    }
    return (long) Math.min(total + attempts * longest, Deadline.FOREVER_MILLIS);
  }

  private long number(String option) {
    return WompConnectionFactory.number(option, options.get(option));
  }

  /** Leaves out the options, which may hold a password. */
  @Override
  public String toString() {
    return String.join(", ", addresses.stream().map(Address::toString).toList());
  }
}
