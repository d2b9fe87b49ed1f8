package womp.testing;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/** Answers as a cluster's follower does: not-leader, and the leader if it knows one. */
public final class Follower implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final AtomicInteger refusals = new AtomicInteger();
  private volatile String leader;

  public Follower(String leader) throws IOException {
    this.leader = leader;
    Await.start(this::serve);
  }

  public String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  public void elect(String address) {
    leader = address;
  }

  public int refusals() {
    return refusals.get();
  }

  private void serve() {
    while (!listener.isClosed()) {
      try (Socket client = listener.accept()) {
        Proxy.readFrame(client.getInputStream());
        String reply =
            "<message><headers><status>ERROR</status><command>CONNECT</command>"
                + "<error code=\"not-leader\">this node follows</error>"
                + (leader == null ? "" : "<leader>" + leader + "</leader>")
                + "</headers></message>\n";
        refusals.incrementAndGet();
        client.getOutputStream().write((reply.length() + "\n" + reply).getBytes(US_ASCII));
      } catch (IOException gone) {
        continue;
      }
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}
