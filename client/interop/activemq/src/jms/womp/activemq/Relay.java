package womp.activemq;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.function.BooleanSupplier;
import womp.testing.Await;

/** Carries one connection to a broker, and can drop what the broker answers. */
final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
  private final String url = "tcp://127.0.0.1:" + listener.getLocalPort();
  private volatile boolean dropping;

  Relay(OpenWireBroker broker) throws IOException {
    Await.inBackground(() -> carry(broker.port()));
  }

  String url() {
    return url;
  }

  /** From now on the client hears nothing from the broker, until their connection ends. */
  void dropAnswers() {
    dropping = true;
  }

  private Void carry(int port) throws IOException {
    try (Socket client = listener.accept();
        Socket broker = new Socket(InetAddress.getLoopbackAddress(), port)) {
      listener.close();
      Await.inBackground(() -> copy(client, broker, () -> false));
      return copy(broker, client, () -> dropping);
    }
  }

  private static Void copy(Socket from, Socket to, BooleanSupplier drops) throws IOException {
    try (to) {
      to.setTcpNoDelay(true);
      InputStream in = from.getInputStream();
      byte[] buffer = new byte[8192];
      for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
        if (!drops.getAsBoolean()) {
          to.getOutputStream().write(buffer, 0, length);
        }
      }
      return null;
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}
