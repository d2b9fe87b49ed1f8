package womp;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import womp.testing.Await;
import womp.testing.Broker;
import womp.testing.Follower;
import womp.testing.Proxy;

public class ReconnectionTest extends ClientFixture {
  private Proxy proxy;
  private Client proxied;

  @Before
  public void connectThroughAProxy() throws Exception {
    proxy = new Proxy(Broker.shared());
    proxied = builder(proxy.address()).connect();
  }

  @After
  public void closeTheProxy() throws Exception {
    proxied.close();
    proxy.close();
  }

  @Test
  public void aSendIsStoredOnceWhicheverWayItWasLost() throws Exception {
    proxy.loseRequest("first");
    assertEquals(false, proxied.send(queue, "first").isDuplicate());
    proxy.loseReply(">PUT<");
    assertEquals(true, proxied.send(queue, "second").isDuplicate());
    assertEquals(List.of("first", "second"), contents(client, queue));
  }

  @Test
  public void aLostRefusalDoesNotPassForAConfirmation() throws Exception {
    proxy.loseReply("bad-destination");
    proxied.sendAsync("a..b", text("refused"));
    numbers(50).forEach(number -> proxied.sendAsync(queue, text(number)));
    assertCode("bad-destination", proxied::flush);
    assertEquals(numbers(50), contents(client, queue));
    assertEquals(2, proxy.connections());
  }

  @Test
  public void aCommitsOutcomeIsFoundOut() throws Exception {
    Transaction unheard = proxied.begin();
    unheard.send(queue, "unheard");
    proxy.loseRequest(">COMMIT<");
    assertCode(WompException.ROLLED_BACK, unheard::commit);
    Transaction unanswered = proxied.begin();
    unanswered.send(queue, "unanswered");
    proxy.loseReply(">COMMIT<");
    unanswered.commit();
    assertEquals(List.of("unanswered"), contents(client, queue));
    assertEquals(3, proxy.connections());
  }

  @Test
  public void aSubscriptionGoesOnAndWhatWasUnsettledComesAgain() throws Exception {
    Subscription subscription = proxied.subscribe(queue);
    client.send(queue, "m");
    Delivery before = next(subscription);
    proxy.cut();
    Delivery after = next(subscription);
    assertEquals(2, after.deliveryCount());
    assertCode(WompException.CONNECTION_LOST, before::ack);
    after.ack();
    assertEquals(List.of(), contents(client, queue));
  }

  @Test
  public void aWaitingGetGoesOn() throws Exception {
    proxy.loseRequest(">GET<");
    FutureTask<Delivery> waiting = Await.inBackground(() -> proxied.get(queue, Await.TIMEOUT).orElseThrow());
    client.send(queue, "m");
    assertEquals("m", waiting.get().message().text());
  }

  @Test
  public void heartbeatsGoOnWhileAHandlerIsBusyAndASilentServerIsLeft() throws Exception {
    try (Client heartbeating = builder(proxy.address()).heartbeat(Duration.ofSeconds(2)).connect()) {
      heartbeating.work(Source.of(queue), 1, job -> Await.until("two beats", () -> proxy.pings() >= 2));
      client.send(queue, "slow");
      Await.until("it is handled", () -> contents(client, queue).isEmpty());
      proxy.mute();
      assertTrue(heartbeating.send(queue + ".other", "m").isDuplicate());
      proxy.cut();
    }
  }

  @Test
  public void aClientThatOnlySendsNoticesASilentServerAndAClosedSocket() throws Exception {
    try (Client sender = builder(proxy.address()).heartbeat(Duration.ofSeconds(2)).connect()) {
      sender.send(queue, "0");
      proxy.mute();
      assertTrue(sender.send(queue, "1").isDuplicate());
      proxied.close();
      sender.send(queue, "2");
      int before = proxy.connections();
      proxy.cut();
      Await.until("the idle client reconnects", () -> proxy.connections() > before);
      assertEquals(numbers(3), contents(sender, queue));
    }
  }

  @Test
  public void aPipelineOutlivesCrashes() throws Exception {
    try (Broker broker = new Broker("");
        Client sender = builder(broker.address()).connect()) {
      for (String number : numbers(6000)) {
        sender.sendAsync(queue, text(number));
        if (number.equals("1500") || number.equals("4000")) {
          broker.crash();
        }
      }
      sender.flush();
      assertEquals(numbers(6000), contents(sender, queue));
    }
  }

  @Test
  public void theNextServerInTheListTakesOver() throws Exception {
    try (Client listed = builder(proxy.address() + ", womp://" + Broker.shared().address()).connect()) {
      proxy.close();
      listed.send(queue, "m");
    }
    assertEquals(List.of("m"), contents(client, queue));
  }

  @Test
  public void aFollowerLeadsToTheLeaderAfterItsElection() throws Exception {
    try (Follower follower = new Follower(null);
        Proxy successor = new Proxy(Broker.shared())) {
      FutureTask<Client> connecting = Await.inBackground(builder(follower.address())::connect);
      Await.until("it has asked twice", () -> follower.refusals() >= 2);
      follower.elect(proxy.address());
      try (Client redirected = connecting.get()) {
        follower.elect(successor.address());
        proxy.loseReply(">PUT<");
        redirected.send(queue, "m");
        assertEquals(1, successor.connections());
      }
    }
    assertEquals(List.of("m"), contents(client, queue));
  }

  @Test
  public void aClientGivesUpWhenToldTo() throws Exception {
    try (Client noReconnect = builder(proxy.address()).reconnectTimeout(Duration.ZERO).connect()) {
      Worker worker = noReconnect.work(Source.of(queue), 1, job -> {});
      proxy.cut();
      assertCode(WompException.CLOSED, worker::join);
      assertCode(WompException.CLOSED, () -> noReconnect.send(queue, "m"));
    }
  }

  @Test
  public void anUnansweredSendSaysThatItMayBeStored() throws Exception {
    try (Client shortTimeout = builder(proxy.address()).timeout(Duration.ofSeconds(4)).connect()) {
      proxy.mute();
      String message = assertCode(WompException.TIMEOUT, () -> shortTimeout.send(queue, "unsure")).getMessage();
      assertTrue(message, message.endsWith("it may have been stored"));
      proxy.cut();
      Await.until("it is stored", () -> !contents(client, queue).isEmpty());
    }
  }

  @Test
  public void aBadOrAbsentServerIsNamed() throws Exception {
    proxy.close();
    String message = assertCode(WompException.CONNECTION_LOST, () -> Client.connect(proxy.address())).getMessage();
    assertTrue(message, message.contains(proxy.address()));
    for (String servers : List.of("", "a:b", "a:70000", "http://a:1", "a:1,", "me:secret@a:1")) {
      assertThrows(servers, IllegalArgumentException.class, () -> Client.builder().servers(servers));
    }
  }
}
