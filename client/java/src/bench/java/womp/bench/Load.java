package womp.bench;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.DeliveryMode;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageProducer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TextMessage;
import javax.naming.Context;
import javax.naming.InitialContext;

/**
 * A JMS program that knows no provider. Sixteen sessions send persistent messages to one queue, each
 * waiting for its send, and four listen. It prints how many messages a second reach the listeners
 * once the JVM is warm, and fails unless each message arrives exactly once.
 *
 * <p>Its arguments are a JNDI context factory, its URL, the number of connections that the sessions
 * are spread over, and the seconds to warm up and to measure.
 */
public final class Load {
  static final int SENDERS = 16;
  static final int LISTENERS = 4;
  private static final int BODY_CHARS = 256;
  private static final long DRAIN_SECONDS = 60;

  private final List<Connection> connections = new ArrayList<>();
  private final Queue queue;
  private final AtomicInteger sent = new AtomicInteger();
  private final BitSet arrived = new BitSet();
  private int faults;
  private int sessions;
  private volatile boolean sending = true;

  private Load(Context context, int connectionCount) throws Exception {
    queue = (Queue) context.lookup("dynamicQueues/load");
    ConnectionFactory factory = (ConnectionFactory) context.lookup("ConnectionFactory");
    while (connections.size() < connectionCount) {
      connections.add(factory.createConnection());
    }
  }

  /** Runs the benchmark. The class's comment describes the arguments. */
  public static void main(String[] arguments) throws Exception {
    Properties environment = new Properties();
    environment.put(Context.INITIAL_CONTEXT_FACTORY, arguments[0]);
    environment.put(Context.PROVIDER_URL, arguments[1]);
    Load load = new Load(new InitialContext(environment), Integer.parseInt(arguments[2]));
    try {
      System.out.println(load.run(Long.parseLong(arguments[3]), Long.parseLong(arguments[4])));
    } finally {
      load.sending = false;
      for (Connection connection : load.connections) {
        connection.close();
      }
    }
  }

  private double run(long warmSeconds, long measuredSeconds) throws Exception {
    for (int i = 0; i < LISTENERS; i++) {
      newSession().createConsumer(queue).setMessageListener(this::recordArrival);
    }
    for (Connection connection : connections) {
      connection.start();
    }
    ExecutorService threads = Executors.newFixedThreadPool(SENDERS);
    List<Future<Void>> senders = new ArrayList<>();
    for (int i = 0; i < SENDERS; i++) {
      senders.add(threads.submit(sender(newSession())));
    }
    threads.shutdown();

    TimeUnit.SECONDS.sleep(warmSeconds);
    int before = arrivals();
    long start = System.nanoTime();
    TimeUnit.SECONDS.sleep(measuredSeconds);
    double rate = (arrivals() - before) * 1e9 / (System.nanoTime() - start);

    sending = false;
    for (Future<Void> sender : senders) {
      sender.get();
    }
    verify();
    return rate;
  }

  private Session newSession() throws JMSException {
    return connections.get(sessions++ % connections.size()).createSession(false, Session.AUTO_ACKNOWLEDGE);
  }

  private Callable<Void> sender(Session session) throws JMSException {
    MessageProducer producer = session.createProducer(queue);
    producer.setDeliveryMode(DeliveryMode.PERSISTENT);
    String body = "x".repeat(BODY_CHARS);
    return () -> {
      while (sending) {
        Message message = session.createTextMessage(body);
        message.setIntProperty("number", sent.getAndIncrement());
        producer.send(message);
      }
      return null;
    };
  }

  private synchronized void recordArrival(Message message) {
    try {
      int number = message.getIntProperty("number");
      if (arrived.get(number) || ((TextMessage) message).getText().length() != BODY_CHARS) {
        faults++;
      }
      arrived.set(number);
    } catch (JMSException e) {
      faults++;
    }
  }

  private synchronized int arrivals() {
    return arrived.cardinality();
  }

  private synchronized void verify() throws InterruptedException {
    long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(DRAIN_SECONDS);
    while (arrivals() < sent.get() && System.nanoTime() - end < 0) {
      wait(20);
    }
    if (arrivals() != sent.get() || faults > 0) {
      throw new IllegalStateException(
          "of " + sent + " messages " + arrivals() + " arrived; " + faults + " were doubled or damaged");
    }
  }
}
