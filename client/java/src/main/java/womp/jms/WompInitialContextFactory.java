package womp.jms;

import java.util.HashMap;
import java.util.Hashtable;
import java.util.Map;
import java.util.Properties;
import javax.naming.ConfigurationException;
import javax.naming.Context;
import javax.naming.NamingException;
import javax.naming.spi.InitialContextFactory;

/**
 * A JNDI context that is filled from its own environment, such as jndi.properties.
 *
 * <pre>
 * java.naming.factory.initial = womp.jms.WompInitialContextFactory
 * java.naming.provider.url = womp://127.0.0.1:9667
 * connection.prefetch = 10
 * queue.Orders = NL.Order
 * topic.Prices = prices
 * </pre>
 */
public final class WompInitialContextFactory implements InitialContextFactory {
  private static final String FACTORY_NAMES = "connectionFactoryNames";
  private static final String DEFAULT_FACTORIES =
      "ConnectionFactory, QueueConnectionFactory, TopicConnectionFactory, XAConnectionFactory";
  private static final String CONNECTION = "connection.";
  private static final Map<String, String> STANDARD_KEYS =
      Map.of(
          Context.PROVIDER_URL, "servers",
          Context.SECURITY_PRINCIPAL, "userName",
          Context.SECURITY_CREDENTIALS, "password");

  /** JNDI calls this. */
  public WompInitialContextFactory() {}

  @Override
  public Context getInitialContext(Hashtable<?, ?> environment) throws NamingException {
    Hashtable<?, ?> given = environment == null ? new Hashtable<>() : environment;
    Map<String, String> settings = settingsIn(given);
    Map<String, WompConnectionFactory> factories = new HashMap<>();
    for (String name : settings.getOrDefault(FACTORY_NAMES, DEFAULT_FACTORIES).split(",")) {
      factories.put(name.strip(), new WompConnectionFactory());
    }
    Map<String, Object> bindings = new HashMap<>(factories);
    // The more specific setting wins, so it is applied later.
    for (int specificity = 0; specificity <= 2; specificity++) {
      for (Map.Entry<String, String> setting : settings.entrySet()) {
        String key = setting.getKey();
        try {
          if (specificityOf(key) == specificity) {
            apply(key, setting.getValue(), factories, bindings);
          }
        } catch (IllegalArgumentException e) {
          NamingException failure = new ConfigurationException(key + ": " + e.getMessage());
          failure.setRootCause(e);
          throw failure;
        }
      }
    }
    return new FlatContext(bindings, given);
  }

  private static Map<String, String> settingsIn(Hashtable<?, ?> environment) {
    Map<String, String> settings = new HashMap<>();
    if (environment instanceof Properties layered) {
      layered.stringPropertyNames().forEach(key -> settings.put(key, layered.getProperty(key)));
    }
    environment.forEach(
        (key, value) ->
            settings.put(
                key.toString(), value instanceof char[] chars ? new String(chars) : value.toString()));
    return settings;
  }

  private static int specificityOf(String key) {
    if (!key.startsWith(CONNECTION)) {
      return 0;
    }
    return key.lastIndexOf('.') < CONNECTION.length() ? 1 : 2;
  }

  private static void apply(
      String key, String value, Map<String, WompConnectionFactory> factories, Map<String, Object> bindings) {
    String rest = key.substring(key.indexOf('.') + 1);
    if (STANDARD_KEYS.containsKey(key)) {
      factories.values().forEach(factory -> factory.set(STANDARD_KEYS.get(key), value));
    } else if (key.startsWith("queue.")) {
      bindings.put(rest, new WompQueue(value.strip()));
    } else if (key.startsWith("topic.")) {
      bindings.put(rest, new WompTopic(value.strip()));
    } else if (specificityOf(key) == 1) {
      factories.values().forEach(factory -> factory.set(rest, value));
    } else if (specificityOf(key) == 2) {
      int dot = rest.lastIndexOf('.');
      WompConnectionFactory factory = factories.get(rest.substring(0, dot));
      if (factory == null) {
        throw new IllegalArgumentException(FACTORY_NAMES + " lists only " + factories.keySet());
      }
      factory.set(rest.substring(dot + 1), value);
    }
  }
}
