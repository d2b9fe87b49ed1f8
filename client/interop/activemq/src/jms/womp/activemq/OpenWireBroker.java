package womp.activemq;

import java.net.URI;
import womp.testing.Broker;

/** A broker with an OpenWire listener, which keeps its port across restarts. */
final class OpenWireBroker implements AutoCloseable {
  private static OpenWireBroker shared;

  private final Broker process;
  private final String address;

  /** Starts a broker with these further elements in its config.xml. */
  OpenWireBroker(String config) throws Exception {
    process = new Broker("<openwire>127.0.0.1:0</openwire>" + config);
    address = process.address("openwire");
    process.configure("<openwire>" + address + "</openwire>" + config);
  }

  /** Returns the broker of the tests that neither stop nor configure one. */
  static synchronized OpenWireBroker shared() throws Exception {
    if (shared == null) {
      shared = new OpenWireBroker("");
      Runtime.getRuntime().addShutdownHook(new Thread(shared::close));
    }
    return shared;
  }

  String url() {
    return "tcp://" + address;
  }

  /** Returns the URL of the broker's own protocol. */
  String wompUrl() {
    return "tcp://" + process.address();
  }

  String tlsUrl() throws Exception {
    return "ssl://" + process.address("openwires");
  }

  int port() {
    return URI.create(url()).getPort();
  }

  void kill() {
    process.kill();
  }

  /** Starts the broker again, on the same port and data. */
  void start() throws Exception {
    process.start();
    process.address("openwire");
  }

  void crash() throws Exception {
    kill();
    start();
  }

  @Override
  public void close() {
    process.close();
  }
}
