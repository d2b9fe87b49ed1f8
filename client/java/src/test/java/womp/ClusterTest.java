package womp;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import javax.jms.Connection;
import javax.jms.MessageProducer;
import javax.jms.Session;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import womp.jms.WompConnectionFactory;
import womp.testing.Await;
import womp.testing.Broker;

/** Three real nodes, for the client and the JMS driver. */
public class ClusterTest extends ClientFixture {
  private final List<Broker> nodes = new ArrayList<>();

  @Before
  public void startThreeNodes() throws Exception {
    String peers;
    try (ServerSocket a = freePort();
        ServerSocket b = freePort();
        ServerSocket c = freePort()) {
      peers =
          "a=127.0.0.1:%d,b=127.0.0.1:%d,c=127.0.0.1:%d"
              .formatted(a.getLocalPort(), b.getLocalPort(), c.getLocalPort());
    }
    for (String name : List.of("a", "b", "c")) {
      nodes.add(new Broker("<node>" + name + "</node><peers>" + peers + "</peers>"));
    }
  }

  private static ServerSocket freePort() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
  }

  @After
  public void stopThem() {
    nodes.forEach(Broker::close);
  }

  @Test
  public void sendsAreStoredOnceAndInOrderWhileEachNodeDiesInTurn() throws Exception {
    String servers = nodes.stream().map(Broker::address).collect(Collectors.joining(","));
    WompConnectionFactory factory = new WompConnectionFactory(servers);
    factory.setTimeout(Await.TIMEOUT_MILLIS);
    factory.setReconnectTimeout(Await.TIMEOUT_MILLIS);
    Connection connection = factory.createConnection();
    try (Client redirected = builder(servers).connect()) {
      Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
      MessageProducer producer = session.createProducer(session.createQueue("jms"));
      for (int round = 0; round < nodes.size(); round++) {
        numbers(900).subList(300 * round, 300 * round + 300).forEach(number -> redirected.sendAsync(queue, text(number)));
        nodes.get(round).kill();
        producer.send(session.createTextMessage(Integer.toString(round)));
        redirected.flush();
        nodes.get(round).start();
      }
      assertEquals(numbers(900), contents(redirected, queue));
      for (Broker node : nodes) {
        try (Client toldOfOne = builder(node.address()).connect()) {
          assertEquals(numbers(3), contents(toldOfOne, "jms"));
        }
      }
    } finally {
      connection.close();
    }
  }
}
