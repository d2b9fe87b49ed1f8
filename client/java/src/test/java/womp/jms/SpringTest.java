package womp.jms;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.Destination;
import javax.jms.Message;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.junit.After;
import org.junit.Test;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;
import org.springframework.transaction.support.TransactionTemplate;
import womp.testing.Await;
import womp.testing.Broker;

public class SpringTest extends JmsFixture {
  static {
    System.setProperty("org.apache.commons.logging.Log", "org.apache.commons.logging.impl.NoOpLog");
  }

  private final Queue out = new WompQueue(Broker.name("out"));
  private final DefaultMessageListenerContainer container = new DefaultMessageListenerContainer();
  private final BlockingQueue<String> received = new LinkedBlockingQueue<>();

  @After
  public void stopTheContainer() {
    container.shutdown();
  }

  private static JmsTemplate template(ConnectionFactory from) {
    JmsTemplate template = new JmsTemplate(from);
    template.setReceiveTimeout(Await.TIMEOUT_MILLIS);
    return template;
  }

  private void listen(Destination to, SessionAwareMessageListener<Message> listener) {
    container.setConnectionFactory(factory);
    container.setDestination(to);
    container.setMessageListener(listener);
    container.setReceiveTimeout(50);
    container.setRecoveryInterval(20);
    container.afterPropertiesSet();
    container.start();
  }

  @Test
  public void aTemplateConvertsSendsAndReceives() {
    CachingConnectionFactory caching = new CachingConnectionFactory(factory);
    for (JmsTemplate template : List.of(template(factory), template(caching))) {
      for (Object body : List.of("梨", Map.of("n", 1), BigDecimal.TEN)) {
        template.convertAndSend(queue, body);
        assertEquals(body, template.receiveAndConvert(queue));
      }
      template.convertAndSend(out, new byte[] {0, -1});
      assertArrayEquals(new byte[] {0, -1}, (byte[]) template.receiveSelectedAndConvert(out, "JMSPriority = 4"));
      template.setReceiveTimeout(JmsTemplate.RECEIVE_TIMEOUT_NO_WAIT);
      assertNull(template.receive(queue));
    }
    caching.destroy();
  }

  @Test
  public void aTemplateJoinsATransaction() throws Exception {
    JmsTemplate template = template(factory);
    TransactionTemplate transactions = new TransactionTemplate(new JmsTransactionManager(factory));
    send(queue, "m");
    assertThrows(
        ArithmeticException.class,
        () ->
            transactions.execute(
                status -> {
                  template.convertAndSend(out, template.receiveAndConvert(queue) + " first");
                  throw new ArithmeticException();
                }));
    transactions.execute(
        status -> {
          template.convertAndSend(out, template.receiveAndConvert(queue) + " second");
          return null;
        });
    assertEquals(List.of("m second"), drain(out));
    assertEquals(List.of(), drain(queue));
  }

  @Test
  public void aContainerAnswersATemplatesRequest() throws Exception {
    listen(
        queue,
        (request, in) -> in.createProducer(request.getJMSReplyTo()).send(in.createTextMessage("re " + text(request))));
    assertEquals("re m", text(template(factory).sendAndReceive(queue, in -> in.createTextMessage("m"))));
  }

  @Test
  public void aTransactedContainerForwardsEachMessageOnce() throws Exception {
    container.setSessionTransacted(true);
    forwardFailingOnceEach();
  }

  @Test
  public void aContainerWithATransactionManagerForwardsEachMessageOnce() throws Exception {
    container.setTransactionManager(new JmsTransactionManager(factory));
    forwardFailingOnceEach();
  }

  private void forwardFailingOnceEach() throws Exception {
    container.setConcurrentConsumers(3);
    listen(
        queue,
        (message, in) -> {
          template(factory).send(out, same -> message);
          if (!message.getJMSRedelivered()) {
            throw new ArithmeticException();
          }
        });
    List<String> texts = IntStream.range(10, 30).mapToObj(Integer::toString).toList();
    send(queue, texts.toArray(String[]::new));
    Await.until("all are forwarded", () -> list(session.createBrowser(out).getEnumeration()).size() >= texts.size());
    container.shutdown();
    assertEquals(texts, drain(out).stream().sorted().toList());
    assertEquals(List.of(), drain(queue));
  }

  @Test
  public void aTransactedContainerOutlastsAnOutageOfTwoSeconds() throws Exception {
    String[] texts = IntStream.range(0, 20).mapToObj(Integer::toString).toArray(String[]::new);
    send(queue, texts);
    container.setSessionTransacted(true);
    long databaseBack = System.nanoTime() + TimeUnit.SECONDS.toNanos(2);
    listen(
        queue,
        (message, in) -> {
          if (System.nanoTime() < databaseBack) {
            throw new ArithmeticException("the database is down");
          }
          received.add(((TextMessage) message).getText());
        });
    for (String text : texts) {
      assertEquals(text, Await.next(received));
    }
    assertEquals(List.of(), drain(new WompQueue("DLQ." + queue.getQueueName())));
  }

  @Test
  public void aContainerKeepsADurableSubscription() throws Exception {
    container.setClientId(Broker.name("spring"));
    container.setDurableSubscriptionName("prices");
    container.setPubSubDomain(true);
    listen(topic, (message, in) -> received.add(text(message)));
    Await.until("it has subscribed", container::isRegisteredWithDestination);
    container.shutdown();
    send(topic, "while away");
    container.initialize();
    container.start();
    assertEquals("while away", Await.next(received));
  }

  @Test
  public void aContainerRecoversOnceTheDriverHasGivenUp() throws Exception {
    try (Broker broker = new Broker("")) {
      factory = factoryFor(broker.address());
      factory.setReconnectTimeout(0);
      container.setSessionTransacted(true);
      Set<String> seen = ConcurrentHashMap.newKeySet();
      listen(queue, (message, in) -> seen.add(text(message)));
      template(factory).convertAndSend(queue, "before");
      Await.until("the first is heard", () -> seen.contains("before"));
      broker.crash();
      template(factory).convertAndSend(queue, "after");
      Await.until("the second is heard", () -> seen.contains("after"));
      container.shutdown();
      Connection later = started(factory);
      assertEquals(List.of(), drain(session(later, Session.AUTO_ACKNOWLEDGE).createConsumer(queue)));
    }
  }
}
