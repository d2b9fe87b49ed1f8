package womp.jms;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.jms.BytesMessage;
import javax.jms.Destination;
import javax.jms.IllegalStateException;
import javax.jms.InvalidDestinationException;
import javax.jms.JMSException;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageListener;
import javax.jms.ObjectMessage;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import javax.jms.QueueSession;
import javax.jms.StreamMessage;
import javax.jms.TemporaryQueue;
import javax.jms.TemporaryTopic;
import javax.jms.TextMessage;
import javax.jms.Topic;
import javax.jms.TopicSession;
import womp.WompException;
import womp.internal.Channel;
import womp.internal.Reply;
import womp.internal.Request;
import womp.internal.Settlement;

/** A session. Its {@link Acknowledger} settles messages, and its {@link Dispatcher} calls listeners. */
class JmsSession implements WompSession, QueueSession, TopicSession {
  /** A delivery that a connection consumer has left for {@link #run}. */
  private record Loaded(Reply delivery, String backlog) {}

  final JmsConnection connection;
  final Channel channel;
  /**
   * Guards the consumers' subscribers and the dispatcher. No thread waits for the network while holding
   * it.
   */
  final Object monitor = new Object();
  final Acknowledger acknowledger;
  final Dispatcher dispatcher;
  final CompletionQueue completions = new CompletionQueue();

  private final Domain domain;
  private final List<JmsConsumer> consumers = new CopyOnWriteArrayList<>();
  private final ConcurrentLinkedQueue<Loaded> loaded = new ConcurrentLinkedQueue<>();
  private final Object closeLock = new Object();
  private volatile MessageListener listener;
  /** Whether delivery has ended. A listener that is still running can still use the session. */
  private volatile boolean halted;
  private volatile boolean closed;

  JmsSession(JmsConnection connection, Domain domain, int mode) {
    this.connection = connection;
    this.domain = domain;
    channel = connection.channel();
    acknowledger = new Acknowledger(mode, channel, connection.duplicateFilter);
    dispatcher = new Dispatcher(this, monitor, consumers);
  }

  void checkOpen() throws IllegalStateException {
    if (closed) {
      throw new IllegalStateException("the session is closed");
    }
  }

  boolean isHalted() {
    return halted;
  }

  boolean isDelivering() {
    return !halted && connection.isStarted();
  }

  /** Updates the consumers after the connection was started or stopped. */
  void updatePrefetch() {
    consumers.forEach(JmsConsumer::updatePrefetch);
    dispatcher.wake();
  }

  /** Ends delivery: receives return null, and no further listener is called. */
  void halt() {
    synchronized (monitor) {
      halted = true;
      consumers.forEach(consumer -> consumer.subscriber.halt());
      monitor.notifyAll();
    }
  }

  void checkMayClose() throws IllegalStateException {
    completions.checkNotCalling("close");
    dispatcher.checkNotCalling("close");
  }

  @Override
  public void close() throws JMSException {
    checkMayClose();
    halt();
    dispatcher.awaitIdle(null);
    completions.close();
    if (dispatcher.isCalling()) {
      acknowledger.afterDelivery();
    }
    synchronized (closeLock) {
      if (closed) {
        return;
      }
      closed = true;
      // Requeue before unsubscribing, or a competing consumer could get messages out of order.
      pauseConsumers();
      try {
        unload();
        acknowledger.requeueUnsettled("its session was closed");
      } catch (WompException e) {
        throw Errors.of(e);
      } finally {
        consumers.forEach(consumer -> consumer.subscriber.close());
        channel.flush();
        connection.forget(this);
      }
    }
  }

  void forget(JmsConsumer consumer) {
    consumers.remove(consumer);
  }

  void acknowledge(Reply delivery) throws JMSException {
    checkOpen();
    try {
      acknowledger.acknowledge(delivery);
    } catch (WompException e) {
      throw Errors.of(e);
    }
  }

  @Override
  public void commit() throws JMSException {
    checkTransacted("commit", true);
    completions.await("commit");
    try {
      acknowledger.commit();
    } catch (WompException e) {
      requeuePrefetched();
      throw Errors.of(e);
    }
  }

  @Override
  public void rollback() throws JMSException {
    checkTransacted("rollback", true);
    completions.await("rollback");
    requeueUnsettled(null);
  }

  @Override
  public void recover() throws JMSException {
    checkTransacted("recover", false);
    requeueUnsettled("its session was recovered");
  }

  /**
   * Requeues the unsettled deliveries. Prefetched messages are requeued too, or they would overtake
   * the redelivered messages.
   */
  void requeueUnsettled(String reason) throws JMSException {
    List<JmsConsumer> paused = acknowledger.holdsDeliveries() ? pauseConsumers() : List.of();
    try {
      acknowledger.requeueUnsettled(reason);
    } catch (WompException e) {
      throw Errors.of(e);
    } finally {
      resume(paused);
    }
  }

  /** Requeues the prefetched messages after a failed commit, so that they do not overtake the redelivered ones. */
  void requeuePrefetched() {
    resume(pauseConsumers());
  }

  /** Stops deliveries and requeues the prefetched messages. Returns the consumers to resume. */
  List<JmsConsumer> pauseConsumers() {
    List<JmsConsumer> paused = List.copyOf(consumers);
    paused.forEach(consumer -> consumer.subscriber.pause());
    return paused;
  }

  static void resume(List<JmsConsumer> paused) {
    paused.forEach(consumer -> consumer.subscriber.resume());
  }

  private void checkTransacted(String method, boolean needed) throws IllegalStateException {
    checkOpen();
    if (acknowledger.isTransacted() != needed) {
      throw new IllegalStateException(
          method + (needed ? " needs" : " is not for") + " a transacted session");
    }
  }

  void load(Reply delivery, String backlog) {
    loaded.add(new Loaded(delivery, backlog));
    if (closed) {
      unload();
    }
  }

  private void unload() {
    for (Loaded next = loaded.poll(); next != null; next = loaded.poll()) {
      Settlement.requeueUnseen(next.delivery);
    }
  }

  @Override
  public void run() {
    for (Loaded next = loaded.poll(); next != null; next = loaded.poll()) {
      MessageListener current = listener;
      boolean delivered =
          current != null && dispatcher.deliverDirectly(current, next.delivery, next.backlog);
      if (!delivered) {
        Settlement.requeueUnseen(next.delivery);
      }
    }
  }

  private JmsConsumer consume(ConsumerOptions options) throws JMSException {
    connection.temporaries.checkMayReceive(options.destination);
    JmsConsumer consumer = new JmsConsumer(this, options);
    try {
      consumer.subscriber.open();
    } catch (WompException e) {
      throw Errors.of(e);
    }
    consumers.add(consumer);
    if (halted) {
      consumer.subscriber.close();
    }
    consumer.updatePrefetch(); // the connection may have been started or stopped meanwhile
    return consumer;
  }

  private void checkQueues(String method) throws IllegalStateException {
    checkOpen();
    domain.checkQueues(method);
  }

  private void checkTopics(String method) throws IllegalStateException {
    checkOpen();
    domain.checkTopics(method);
  }

  @Override
  public JmsConsumer createConsumer(Destination destination, String selector, boolean noLocal)
      throws JMSException {
    checkOpen();
    return consume(ConsumerOptions.subscribe(destination, selector).noLocal(noLocal));
  }

  @Override
  public JmsConsumer createConsumer(Destination destination, String selector) throws JMSException {
    return createConsumer(destination, selector, false);
  }

  @Override
  public JmsConsumer createConsumer(Destination destination) throws JMSException {
    return createConsumer(destination, null);
  }

  @Override
  public JmsConsumer createReceiver(Queue queue, String selector) throws JMSException {
    return createConsumer(queue, selector);
  }

  @Override
  public JmsConsumer createReceiver(Queue queue) throws JMSException {
    return createConsumer(queue);
  }

  @Override
  public JmsConsumer createSubscriber(Topic topic, String selector, boolean noLocal)
      throws JMSException {
    return createConsumer(topic, selector, noLocal);
  }

  @Override
  public JmsConsumer createSubscriber(Topic topic) throws JMSException {
    return createConsumer(topic);
  }

  @Override
  public JmsConsumer createDurableSubscriber(Topic topic, String name, String selector, boolean noLocal)
      throws JMSException {
    checkTopics("createDurableSubscriber");
    ConsumerOptions options = ConsumerOptions.subscribe(topic, selector).noLocal(noLocal).durable(name);
    connection.checkMayBeDurable();
    return consume(options);
  }

  @Override
  public JmsConsumer createDurableSubscriber(Topic topic, String name) throws JMSException {
    return createDurableSubscriber(topic, name, null, false);
  }

  public JmsConsumer createDurableConsumer(Topic topic, String name, String selector, boolean noLocal)
      throws JMSException {
    return createDurableSubscriber(topic, name, selector, noLocal);
  }

  public JmsConsumer createDurableConsumer(Topic topic, String name) throws JMSException {
    return createDurableSubscriber(topic, name);
  }

  public JmsConsumer createSharedConsumer(Topic topic, String name) throws JMSException {
    return createSharedConsumer(topic, name, null);
  }

  public JmsConsumer createSharedDurableConsumer(Topic topic, String name) throws JMSException {
    return createSharedDurableConsumer(topic, name, null);
  }

  @Override
  public JmsConsumer createSharedConsumer(Topic topic, String name, String selector)
      throws JMSException {
    checkTopics("createSharedConsumer");
    return consume(ConsumerOptions.subscribe(topic, selector).named(name).shared());
  }

  @Override
  public JmsConsumer createSharedDurableConsumer(Topic topic, String name, String selector)
      throws JMSException {
    checkTopics("createSharedDurableConsumer");
    return consume(ConsumerOptions.subscribe(topic, selector).durable(name).shared());
  }

  @Override
  public JmsConsumer createRuleConsumer(
      Destination destination, String selector, String rule, Map<String, String> parameters)
      throws JMSException {
    checkOpen();
    return consume(ConsumerOptions.subscribe(destination, selector).rule(rule, parameters));
  }

  @Override
  public void unsubscribe(String name) throws JMSException {
    checkTopics("unsubscribe");
    try {
      channel.call(ConsumerOptions.withName(new Request("UNSUBSCRIBE"), name).flag("remove", true));
    } catch (WompException e) {
      throw Errors.of(e);
    }
  }

  @Override
  public QueueBrowser createBrowser(Queue queue, String selector) throws JMSException {
    checkQueues("createBrowser");
    return new JmsBrowser(this, new ConsumerOptions("BROWSE", queue, selector));
  }

  @Override
  public QueueBrowser createBrowser(Queue queue) throws JMSException {
    return createBrowser(queue, null);
  }

  @Override
  public JmsProducer createProducer(Destination destination) throws JMSException {
    checkOpen();
    return Api.newProducer(this, destination);
  }

  @Override
  public JmsProducer createSender(Queue queue) throws JMSException {
    return createProducer(queue);
  }

  @Override
  public JmsProducer createPublisher(Topic topic) throws JMSException {
    return createProducer(topic);
  }

  @Override
  public Queue createQueue(String name) throws JMSException {
    checkQueues("createQueue");
    try {
      return new WompQueue(name);
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new InvalidDestinationException(e.getMessage()), e);
    }
  }

  @Override
  public TemporaryQueue createTemporaryQueue() throws JMSException {
    checkQueues("createTemporaryQueue");
    return (TemporaryQueue) connection.temporaries.create(NamedDestination.TEMPORARY_QUEUE);
  }

  @Override
  public Topic createTopic(String name) throws JMSException {
    checkTopics("createTopic");
    try {
      return new WompTopic(name);
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new InvalidDestinationException(e.getMessage()), e);
    }
  }

  @Override
  public TemporaryTopic createTemporaryTopic() throws JMSException {
    checkTopics("createTemporaryTopic");
    return (TemporaryTopic) connection.temporaries.create(NamedDestination.TEMPORARY_TOPIC);
  }

  @Override
  public Message createMessage() throws JMSException {
    checkOpen();
    return new JmsMessage();
  }

  @Override
  public TextMessage createTextMessage(String text) throws JMSException {
    checkOpen();
    return new JmsTextMessage(text);
  }

  @Override
  public TextMessage createTextMessage() throws JMSException {
    return createTextMessage(null);
  }

  @Override
  public BytesMessage createBytesMessage() throws JMSException {
    checkOpen();
    return new JmsBytesMessage(new byte[0]);
  }

  @Override
  public MapMessage createMapMessage() throws JMSException {
    checkOpen();
    return new JmsMapMessage(Map.of());
  }

  @Override
  public StreamMessage createStreamMessage() throws JMSException {
    checkOpen();
    return new JmsStreamMessage(List.of());
  }

  @Override
  public ObjectMessage createObjectMessage(Serializable object) throws JMSException {
    checkOpen();
    return new JmsObjectMessage(Serialization.write(object), null);
  }

  @Override
  public ObjectMessage createObjectMessage() throws JMSException {
    return createObjectMessage(null);
  }

  @Override
  public boolean getTransacted() throws JMSException {
    checkOpen();
    return acknowledger.isTransacted();
  }

  @Override
  public int getAcknowledgeMode() throws JMSException {
    checkOpen();
    return acknowledger.mode;
  }

  @Override
  public MessageListener getMessageListener() throws JMSException {
    checkOpen();
    return listener;
  }

  @Override
  public void setMessageListener(MessageListener listener) throws JMSException {
    checkOpen();
    this.listener = listener;
  }
}
