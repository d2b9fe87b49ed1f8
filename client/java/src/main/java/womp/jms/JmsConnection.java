package womp.jms;

import static java.lang.System.Logger.Level.WARNING;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import javax.jms.ConnectionConsumer;
import javax.jms.ConnectionMetaData;
import javax.jms.Destination;
import javax.jms.ExceptionListener;
import javax.jms.IllegalStateException;
import javax.jms.InvalidClientIDException;
import javax.jms.JMSException;
import javax.jms.Queue;
import javax.jms.QueueConnection;
import javax.jms.ServerSessionPool;
import javax.jms.Session;
import javax.jms.Topic;
import javax.jms.TopicConnection;
import womp.WompException;
import womp.internal.Channel;
import womp.internal.SerialExecutor;
import womp.internal.Settings;

/** A connection: one socket at a time, which all its sessions share. */
class JmsConnection implements QueueConnection, TopicConnection {
  final int prefetch;
  final int receivePrefetch;
  final AllowedClasses allowedClasses;
  final Temporaries temporaries = new Temporaries(this);
  final DuplicateFilter duplicateFilter = new DuplicateFilter();

  private final Domain domain;
  private final List<JmsSession> sessions = new CopyOnWriteArrayList<>();
  private final List<JmsConnectionConsumer> consumers = new CopyOnWriteArrayList<>();
  /**
   * Calls the exception listener, one call at a time, on a thread where the listener is free to
   * close the connection.
   */
  private final Executor exceptionExecutor = SerialExecutor.named("womp-jms-exception-listener");

  private final Object closeLock = new Object();
  private volatile Settings settings;
  private volatile Channel channel;
  private volatile ExceptionListener exceptionListener;
  private boolean used;
  private volatile boolean started;
  private volatile boolean closing;
  private volatile boolean closed;

  JmsConnection(
      Settings settings, Domain domain, int prefetch, int receivePrefetch, AllowedClasses allowed)
      throws JMSException {
    this.settings = settings;
    this.domain = domain;
    this.prefetch = prefetch;
    this.receivePrefetch = receivePrefetch;
    allowedClasses = allowed;
    channel = open(settings);
  }

  private Channel open(Settings with) throws JMSException {
    try {
      return Channel.open(with, cause -> report(Errors.of(cause)));
    } catch (WompException e) {
      if (e.code().equals("in-use") || (e.code().equals("bad-header") && channel != null)) {
        throw Errors.caused(new InvalidClientIDException(e.getMessage(), e.code()), e);
      }
      throw Errors.of(e);
    }
  }

  Channel channel() {
    return channel;
  }

  boolean isStarted() {
    return started && !closing;
  }

  void checkOpen() throws IllegalStateException {
    if (closed) {
      throw new IllegalStateException("the connection is closed");
    }
  }

  private synchronized void markUsed() throws IllegalStateException {
    checkOpen();
    used = true;
  }

  /** Refuses a durable subscription that is not shared, if the API requires a client id for one. */
  void checkMayBeDurable() throws IllegalStateException {
    if (Api.DURABLE_NEEDS_CLIENT_ID && settings.clientId() == null) {
      throw new IllegalStateException("a durable subscription needs a client id, unless it is shared");
    }
  }

  /** Tells the exception listener. It does not block. */
  void report(JMSException failure) {
    ExceptionListener listener = exceptionListener;
    if (listener == null) {
      Channel.LOG.log(WARNING, "no ExceptionListener is set to hear: {0}", failure.getMessage());
    } else if (!closing) {
      exceptionExecutor.execute(() -> listener.onException(failure));
    }
  }

  @Override
  public String getClientID() throws JMSException {
    checkOpen();
    return settings.clientId();
  }

  /**
   * A socket claims its client id when it logs in, so this method opens a new socket and closes the
   * first.
   */
  @Override
  public synchronized void setClientID(String clientId) throws JMSException {
    checkOpen();
    if (used || settings.clientId() != null) {
      throw new IllegalStateException(
          used
              ? "the client id must be set before the connection is used"
              : "the client id is already " + settings.clientId());
    } else if (clientId == null || clientId.isBlank()) {
      throw new InvalidClientIDException("the client id must not be null or empty");
    }
    Settings named = settings.withClientId(clientId);
    Channel unnamed = channel;
    try {
      channel = open(named);
    } catch (IllegalArgumentException e) {
      throw Errors.caused(new InvalidClientIDException(e.getMessage()), e);
    }
    settings = named;
    unnamed.close();
  }

  @Override
  public ConnectionMetaData getMetaData() throws JMSException {
    checkOpen();
    return new JmsMetaData();
  }

  @Override
  public ExceptionListener getExceptionListener() throws JMSException {
    checkOpen();
    return exceptionListener;
  }

  @Override
  public void setExceptionListener(ExceptionListener listener) throws JMSException {
    markUsed();
    exceptionListener = listener;
  }

  @Override
  public void start() throws JMSException {
    markUsed();
    if (!started) {
      started = true;
      sessions.forEach(JmsSession::updatePrefetch);
      consumers.forEach(JmsConnectionConsumer::wake);
    }
  }

  @Override
  public void stop() throws JMSException {
    markUsed();
    for (JmsSession session : sessions) {
      session.dispatcher.checkNotCalling("stop");
    }
    started = false;
    sessions.forEach(session -> session.dispatcher.awaitIdle(null));
    sessions.forEach(JmsSession::updatePrefetch);
  }

  /** Running listeners can use the whole connection until they return. */
  @Override
  public void close() throws JMSException {
    for (JmsSession session : sessions) {
      session.checkMayClose();
    }
    closing = true;
    channel.limitReconnection();
    sessions.forEach(JmsSession::halt);
    for (JmsSession session : sessions) {
      session.dispatcher.awaitIdle(null);
    }
    for (JmsSession session : sessions) {
      session.completions.close();
    }
    synchronized (this) {
      closed = true;
    }
    consumers.forEach(JmsConnectionConsumer::close);
    JMSException failure = null;
    for (JmsSession session : sessions) {
      try {
        session.close();
      } catch (JMSException e) {
        failure = e;
      }
    }
    synchronized (closeLock) {
      channel.close();
    }
    if (failure != null) {
      throw failure;
    }
  }

  void forget(JmsSession session) {
    sessions.remove(session);
  }

  void forget(JmsConnectionConsumer consumer) {
    consumers.remove(consumer);
  }

  final synchronized <T extends JmsSession> T addSession(Supplier<T> constructor) throws JMSException {
    markUsed();
    T session = constructor.get();
    sessions.add(session);
    return session;
  }

  private JmsSession session(Domain kind, boolean transacted, int mode) throws JMSException {
    checkOpen();
    int chosen = transacted ? Session.SESSION_TRANSACTED : checkAcknowledgeMode(mode);
    return addSession(() -> new JmsSession(this, kind, chosen));
  }

  static int checkAcknowledgeMode(int mode) throws JMSException {
    if (mode < Session.AUTO_ACKNOWLEDGE || mode > WompSession.INDIVIDUAL_ACKNOWLEDGE) {
      throw new JMSException(
          "the acknowledgement mode is " + mode + "; without a transaction it must be AUTO_ACKNOWLEDGE,"
              + " CLIENT_ACKNOWLEDGE, DUPS_OK_ACKNOWLEDGE or INDIVIDUAL_ACKNOWLEDGE");
    }
    return mode;
  }

  public JmsSession createSession() throws JMSException {
    return createSession(Session.AUTO_ACKNOWLEDGE);
  }

  public JmsSession createSession(int mode) throws JMSException {
    return createSession(mode == Session.SESSION_TRANSACTED, mode);
  }

  @Override
  public JmsSession createSession(boolean transacted, int mode) throws JMSException {
    return session(Domain.ANY, transacted, mode);
  }

  @Override
  public JmsSession createQueueSession(boolean transacted, int mode) throws JMSException {
    return session(Domain.QUEUES, transacted, mode);
  }

  @Override
  public JmsSession createTopicSession(boolean transacted, int mode) throws JMSException {
    return session(Domain.TOPICS, transacted, mode);
  }

  private ConnectionConsumer consume(ConsumerOptions options, ServerSessionPool pool, int maxMessages)
      throws JMSException {
    JmsConnectionConsumer consumer = new JmsConnectionConsumer(this, options, pool, maxMessages);
    consumer.start();
    consumers.add(consumer);
    consumer.wake(); // the connection may have been started meanwhile
    return consumer;
  }

  @Override
  public ConnectionConsumer createConnectionConsumer(
      Destination destination, String selector, ServerSessionPool pool, int maxMessages)
      throws JMSException {
    markUsed();
    return consume(ConsumerOptions.subscribe(destination, selector), pool, maxMessages);
  }

  @Override
  public ConnectionConsumer createConnectionConsumer(
      Queue queue, String selector, ServerSessionPool pool, int maxMessages) throws JMSException {
    return createConnectionConsumer((Destination) queue, selector, pool, maxMessages);
  }

  @Override
  public ConnectionConsumer createConnectionConsumer(
      Topic topic, String selector, ServerSessionPool pool, int maxMessages) throws JMSException {
    return createConnectionConsumer((Destination) topic, selector, pool, maxMessages);
  }

  @Override
  public ConnectionConsumer createDurableConnectionConsumer(
      Topic topic, String name, String selector, ServerSessionPool pool, int maxMessages)
      throws JMSException {
    markUsed();
    domain.checkTopics("createDurableConnectionConsumer");
    checkMayBeDurable();
    return consume(ConsumerOptions.subscribe(topic, selector).durable(name), pool, maxMessages);
  }

  public ConnectionConsumer createSharedConnectionConsumer(
      Topic topic, String name, String selector, ServerSessionPool pool, int maxMessages)
      throws JMSException {
    markUsed();
    domain.checkTopics("createSharedConnectionConsumer");
    return consume(ConsumerOptions.subscribe(topic, selector).named(name).shared(), pool, maxMessages);
  }

  public ConnectionConsumer createSharedDurableConnectionConsumer(
      Topic topic, String name, String selector, ServerSessionPool pool, int maxMessages)
      throws JMSException {
    markUsed();
    domain.checkTopics("createSharedDurableConnectionConsumer");
    return consume(ConsumerOptions.subscribe(topic, selector).durable(name).shared(), pool, maxMessages);
  }
}
