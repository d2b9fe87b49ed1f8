package womp.activemq;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import javax.jms.Connection;
import javax.jms.JMSException;
import org.apache.activemq.ActiveMQConnectionFactory;
import womp.testing.Await;

/** Three brokers that replicate. */
final class Cluster implements AutoCloseable {
  private final List<OpenWireBroker> nodes = new ArrayList<>();

  /** Starts the nodes. If that fails, closing the cluster still ends those that did start. */
  void start() throws Exception {
    String peers = choosePeers();
    for (String name : List.of("a", "b", "c")) {
      nodes.add(new OpenWireBroker("<node>%s</node><peers>%s</peers>".formatted(name, peers)));
    }
  }

  private static String choosePeers() throws IOException {
    InetAddress loopback = InetAddress.getLoopbackAddress();
    try (ServerSocket a = new ServerSocket(0, 1, loopback);
        ServerSocket b = new ServerSocket(0, 1, loopback);
        ServerSocket c = new ServerSocket(0, 1, loopback)) {
      return "a=127.0.0.1:%d,b=127.0.0.1:%d,c=127.0.0.1:%d"
          .formatted(a.getLocalPort(), b.getLocalPort(), c.getLocalPort());
    }
  }

  /** Returns the URLs of all nodes, with commas between them. */
  String urls() {
    return nodes.stream().map(OpenWireBroker::url).collect(joining(","));
  }

  /** Waits for a node to accept a connection, which only the leader does. */
  OpenWireBroker leader() throws Exception {
    for (long end = System.nanoTime() + Await.TIMEOUT.toNanos(); System.nanoTime() - end < 0; Thread.sleep(50)) {
      for (OpenWireBroker node : nodes) {
        if (accepts(node)) {
          return node;
        }
      }
    }
    throw new AssertionError("no node became the leader");
  }

  private static boolean accepts(OpenWireBroker node) {
    try {
      Connection connection = new ActiveMQConnectionFactory(node.url()).createConnection();
      try {
        connection.start();
        return true;
      } finally {
        connection.close();
      }
    } catch (JMSException refused) {
      return false;
    }
  }

  /** Kills the leader, and starts it again once another node leads. */
  void changeLeader() throws Exception {
    OpenWireBroker oldLeader = leader();
    oldLeader.kill();
    leader();
    oldLeader.start();
  }

  @Override
  public void close() {
    nodes.forEach(OpenWireBroker::close);
  }
}
