package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.logging.Logger;
import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.Session;
import org.junit.Test;
import womp.internal.Deadline;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Proxy;

/** ActiveMQ's URLs. */
public class BrokerUrlTest extends JmsFixture {
  @Test
  public void everySpellingNamesItsServers() {
    Map.of(
            "tcp://a:1", "a:1",
            " NIO://a , ssl://b ", "a:9667, womps://b:9669",
            "nio+ssl://[::1]:2?jms.clientID=x", "womps://[::1]:2",
            "failover:(tcp://a:1?wireFormat.maxInactivityDuration=8,womps://b:2)?randomize=false", "a:1, womps://b:2",
            "Failover://(tcp://a:1, tcp://b:2)", "a:1, b:2",
            "failover:tcp://a:1,tcp://b:2", "a:1, b:2",
            "failover:9000", "failover:9000")
        .forEach((url, servers) -> assertEquals(servers, BrokerUrl.parse(url).toString()));
  }

  @Test
  public void aBadUrlIsRefusedWithItsCause() {
    Map.of(
            "vm://localhost", "\"vm://localhost\" must be HOST:PORT",
            "failover:(tcp://a:1", "failover:(URL,URL)",
            "failover:()", "must be HOST:PORT",
            "tcp://a:1?randomize", "NAME=VALUE",
            "failover:(a)?timeout=soon", "timeout is \"soon\"",
            "a?jms.prefetch=many", "prefetch is \"many\"")
        .forEach(
            (url, cause) -> {
              String text = assertThrows(IllegalArgumentException.class, () -> new WompConnectionFactory(url)).getMessage();
              assertTrue(text, text.contains(cause));
            });
  }

  @Test
  public void optionsSetTheFactorysProperties() {
    WompConnectionFactory made =
        new WompConnectionFactory(
            "failover:(tcp://a?wireFormat.maxInactivityDuration=8000)?jms.userName=ann&jms.password=se%26same,@"
                + "&jms.clientID=shop&jms.prefetchPolicy.all=7&timeout=3000&maxReconnectAttempts=4&maxReconnectDelay=30");
    assertEquals(List.of("ann", "shop", 7), List.of(made.getUserName(), made.getClientID(), made.getPrefetch()));
    assertEquals(
        List.of(4000L, 3000L, 10L + 20 + 30 + 30),
        List.of(made.getHeartbeat(), made.getTimeout(), made.getReconnectTimeout()));
    assertEquals("se&same,@", made.getReference().get("password").getContent());
    assertFalse(made.toString().contains("same"));
  }

  @Test
  public void anOptionWithoutEffectIsLogged() {
    List<Object> logged = new CopyOnWriteArrayList<>();
    Logger log = Logger.getLogger("womp");
    log.setFilter(entry -> entry.getMessage().contains("broker URL") && logged.add(entry.getParameters()[0]));
    try {
      factory.setBrokerURL("failover:(a)?randomize=false&backup=true&jms.useAsyncSend=true");
    } finally {
      log.setFilter(null);
    }
    assertEquals(List.of("backup", "jms.useAsyncSend"), logged);
  }

  @Test
  public void failoverLiftsTheTimeLimitsThatAreNotSet() {
    WompConnectionFactory made = new WompConnectionFactory("tcp://a");
    assertEquals(List.of(30_000L, 30_000L), List.of(made.getTimeout(), made.getReconnectTimeout()));
    made.setTimeout(5);
    made.setBrokerURL("failover:(tcp://a)");
    assertEquals(List.of(5L, Deadline.FOREVER_MILLIS), List.of(made.getTimeout(), made.getReconnectTimeout()));
  }

  @Test
  public void theOpenWirePortIsRefusedAtOnceEvenWithFailover() throws Exception {
    try (Broker broker = new Broker("<openwire>127.0.0.1:0</openwire>")) {
      factory.setBrokerURL("failover:(tcp://" + broker.address("openwire") + ")");
      String text = assertThrows(JMSException.class, factory::createConnection).getMessage();
      assertTrue(text, text.contains("but OpenWire; this client needs WOMP's own port"));
    }
  }

  @Test
  public void withFailoverAConnectionASendAndAListenerWaitForTheBroker() throws Exception {
    try (Broker broker = new Broker("")) {
      String url = "failover:(tcp://" + broker.address() + ")";
      broker.kill();
      assertThrows(JMSException.class, new WompConnectionFactory(url + "?startupMaxReconnectAttempts=1")::createConnection);
      FutureTask<Connection> connecting = Await.blocked(() -> started(new WompConnectionFactory(url)));
      broker.start();
      BlockingQueue<String> heard = new LinkedBlockingQueue<>();
      session(connecting.get(), Session.AUTO_ACKNOWLEDGE)
          .createConsumer(queue)
          .setMessageListener(listener(message -> heard.add(text(message))));

      Session sending = session(connecting.get(), Session.AUTO_ACKNOWLEDGE);
      broker.kill();
      FutureTask<Void> send = Await.blocked(task(() -> sending.createProducer(queue).send(sending.createTextMessage("m"))));
      broker.start();
      send.get();
      assertEquals("m", Await.next(heard));
      connecting.get().close();
    }
  }

  @Test
  public void withFailoverACloseEndsAListenerThatWaitsForAnAbsentBroker() throws Exception {
    Proxy proxy = new Proxy(Broker.shared());
    Connection stranded = started(new WompConnectionFactory("failover:(" + proxy.address() + ")?jms.heartbeat=250"));
    Session own = session(stranded, Session.AUTO_ACKNOWLEDGE);
    CountDownLatch absent = new CountDownLatch(1);
    FutureTask<JMSException> answering =
        new FutureTask<>(
            () -> {
              proxy.close();
              absent.countDown();
              return assertThrows(JMSException.class, () -> own.createProducer(topic).send(own.createMessage()));
            });
    own.createConsumer(queue).setMessageListener(message -> answering.run());
    send(queue, "order");
    absent.await();
    stranded.close();
    assertEquals("closed", answering.get().getErrorCode());
  }
}
