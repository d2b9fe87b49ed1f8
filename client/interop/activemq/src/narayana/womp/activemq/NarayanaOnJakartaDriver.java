package womp.activemq;

import jakarta.jms.XAConnectionFactory;
import java.util.Hashtable;
import java.util.Map;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.NamingException;

/** Runs the Narayana tests on WOMP's Jakarta driver, which must be on the class path. */
public class NarayanaOnJakartaDriver extends NarayanaTest {
  @Override
  XAConnectionFactory xaConnectionFactory(String url) {
    Map<String, String> environment =
        Map.of(
            Context.INITIAL_CONTEXT_FACTORY, "womp.jms.WompInitialContextFactory",
            Context.PROVIDER_URL, url,
            // Only a failover URL may outlast the broker, as with ActiveMQ's client.
            "connection.reconnectTimeout", url.startsWith("failover:") ? "60000" : "0");
    try {
      return (XAConnectionFactory) new InitialContext(new Hashtable<>(environment)).lookup("XAConnectionFactory");
    } catch (NamingException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  String url(OpenWireBroker target) {
    return target.wompUrl();
  }
}
