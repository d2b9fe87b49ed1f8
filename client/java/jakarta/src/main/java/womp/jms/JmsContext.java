package womp.jms;

import jakarta.jms.BytesMessage;
import jakarta.jms.ConnectionMetaData;
import jakarta.jms.Destination;
import jakarta.jms.ExceptionListener;
import jakarta.jms.IllegalStateException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.JMSProducer;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.ObjectMessage;
import jakarta.jms.Queue;
import jakarta.jms.QueueBrowser;
import jakarta.jms.StreamMessage;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TemporaryTopic;
import jakarta.jms.TextMessage;
import jakarta.jms.Topic;
import java.io.Serializable;

/** A connection and one session, behind the simplified API. */
class JmsContext implements JMSContext {
  private final SharedConnection shared;
  private final int sessionMode;
  /** The session is made when it is first needed, because a client id can be set only before that. */
  private JmsSession session;
  private volatile boolean autoStart = true;
  private volatile boolean closed;

  JmsContext(SharedConnection shared, int sessionMode) {
    this.shared = shared;
    this.sessionMode = sessionMode;
    shared.retain();
  }

  static void checkSessionMode(int sessionMode) {
    if (sessionMode != SESSION_TRANSACTED) {
      Unchecked.run(() -> JmsConnection.checkAcknowledgeMode(sessionMode));
    }
  }

  private void checkOpen() throws IllegalStateException {
    if (closed) {
      throw new IllegalStateException("the context is closed");
    }
  }

  private JmsConnection connection() throws JMSException {
    checkOpen();
    return shared.connection;
  }

  final synchronized JmsSession session() throws JMSException {
    checkOpen();
    if (session == null) {
      session = newSession(shared.connection);
    }
    return session;
  }

  JmsSession newSession(JmsConnection connection) throws JMSException {
    return connection.createSession(sessionMode);
  }

  /** Running listeners can use the context until they return. */
  @Override
  public void close() {
    JmsSession open;
    synchronized (this) {
      open = session;
      if (open != null) {
        Unchecked.run(open::checkMayClose);
      }
      if (!closed) {
        shared.prepareRelease();
      }
    }
    try {
      if (open != null) {
        Unchecked.run(open::close);
      }
    } finally {
      boolean wasOpen = markClosed();
      if (wasOpen) {
        Unchecked.run(shared::release);
      }
    }
  }

  private synchronized boolean markClosed() {
    boolean wasOpen = !closed;
    closed = true;
    return wasOpen;
  }

  @Override
  public synchronized JMSContext createContext(int mode) {
    Unchecked.run(this::checkOpen);
    checkSessionMode(mode);
    return new JmsContext(shared, mode);
  }

  private JMSConsumer consumer(Unchecked.Query<JmsConsumer> create) {
    JmsConsumer consumer = Unchecked.get(create);
    if (autoStart) {
      start();
    }
    return new JmsContextConsumer(consumer);
  }

  @Override
  public JMSProducer createProducer() {
    return Unchecked.get(() -> new JmsContextProducer(session().createProducer(null)));
  }

  @Override
  public JMSConsumer createConsumer(Destination destination) {
    return consumer(() -> session().createConsumer(destination));
  }

  @Override
  public JMSConsumer createConsumer(Destination destination, String selector) {
    return consumer(() -> session().createConsumer(destination, selector));
  }

  @Override
  public JMSConsumer createConsumer(Destination destination, String selector, boolean noLocal) {
    return consumer(() -> session().createConsumer(destination, selector, noLocal));
  }

  @Override
  public JMSConsumer createDurableConsumer(Topic topic, String name) {
    return consumer(() -> session().createDurableConsumer(topic, name));
  }

  @Override
  public JMSConsumer createDurableConsumer(Topic topic, String name, String selector, boolean noLocal) {
    return consumer(() -> session().createDurableConsumer(topic, name, selector, noLocal));
  }

  @Override
  public JMSConsumer createSharedConsumer(Topic topic, String name) {
    return consumer(() -> session().createSharedConsumer(topic, name));
  }

  @Override
  public JMSConsumer createSharedConsumer(Topic topic, String name, String selector) {
    return consumer(() -> session().createSharedConsumer(topic, name, selector));
  }

  @Override
  public JMSConsumer createSharedDurableConsumer(Topic topic, String name) {
    return consumer(() -> session().createSharedDurableConsumer(topic, name));
  }

  @Override
  public JMSConsumer createSharedDurableConsumer(Topic topic, String name, String selector) {
    return consumer(() -> session().createSharedDurableConsumer(topic, name, selector));
  }

  @Override
  public void setAutoStart(boolean autoStart) {
    Unchecked.run(this::checkOpen);
    this.autoStart = autoStart;
  }

  @Override
  public boolean getAutoStart() {
    Unchecked.run(this::checkOpen);
    return autoStart;
  }

  @Override
  public int getSessionMode() {
    Unchecked.run(this::checkOpen);
    return sessionMode;
  }

  @Override
  public boolean getTransacted() {
    return getSessionMode() == SESSION_TRANSACTED;
  }

  @Override
  public void acknowledge() {
    Unchecked.run(() -> session().acknowledge(null));
  }

  @Override
  public String getClientID() {
    return Unchecked.get(() -> connection().getClientID());
  }

  @Override
  public void setClientID(String clientId) {
    Unchecked.run(() -> connection().setClientID(clientId));
  }

  @Override
  public ConnectionMetaData getMetaData() {
    return Unchecked.get(() -> connection().getMetaData());
  }

  @Override
  public ExceptionListener getExceptionListener() {
    return Unchecked.get(() -> connection().getExceptionListener());
  }

  @Override
  public void setExceptionListener(ExceptionListener listener) {
    Unchecked.run(() -> connection().setExceptionListener(listener));
  }

  @Override
  public void start() {
    Unchecked.run(() -> connection().start());
  }

  @Override
  public void stop() {
    Unchecked.run(() -> connection().stop());
  }

  @Override
  public void commit() {
    Unchecked.run(() -> session().commit());
  }

  @Override
  public void rollback() {
    Unchecked.run(() -> session().rollback());
  }

  @Override
  public void recover() {
    Unchecked.run(() -> session().recover());
  }

  @Override
  public void unsubscribe(String name) {
    Unchecked.run(() -> session().unsubscribe(name));
  }

  @Override
  public Queue createQueue(String name) {
    return Unchecked.get(() -> session().createQueue(name));
  }

  @Override
  public Topic createTopic(String name) {
    return Unchecked.get(() -> session().createTopic(name));
  }

  @Override
  public TemporaryQueue createTemporaryQueue() {
    return Unchecked.get(() -> session().createTemporaryQueue());
  }

  @Override
  public TemporaryTopic createTemporaryTopic() {
    return Unchecked.get(() -> session().createTemporaryTopic());
  }

  @Override
  public QueueBrowser createBrowser(Queue queue) {
    return Unchecked.get(() -> session().createBrowser(queue));
  }

  @Override
  public QueueBrowser createBrowser(Queue queue, String selector) {
    return Unchecked.get(() -> session().createBrowser(queue, selector));
  }

  @Override
  public Message createMessage() {
    return Unchecked.get(() -> session().createMessage());
  }

  @Override
  public TextMessage createTextMessage() {
    return Unchecked.get(() -> session().createTextMessage());
  }

  @Override
  public TextMessage createTextMessage(String text) {
    return Unchecked.get(() -> session().createTextMessage(text));
  }

  @Override
  public BytesMessage createBytesMessage() {
    return Unchecked.get(() -> session().createBytesMessage());
  }

  @Override
  public MapMessage createMapMessage() {
    return Unchecked.get(() -> session().createMapMessage());
  }

  @Override
  public StreamMessage createStreamMessage() {
    return Unchecked.get(() -> session().createStreamMessage());
  }

  @Override
  public ObjectMessage createObjectMessage() {
    return Unchecked.get(() -> session().createObjectMessage());
  }

  @Override
  public ObjectMessage createObjectMessage(Serializable object) {
    return Unchecked.get(() -> session().createObjectMessage(object));
  }
}
