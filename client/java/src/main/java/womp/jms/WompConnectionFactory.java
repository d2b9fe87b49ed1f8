package womp.jms;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.QueueConnection;
import javax.jms.QueueConnectionFactory;
import javax.jms.TopicConnection;
import javax.jms.TopicConnectionFactory;
import javax.jms.XAConnection;
import javax.jms.XAQueueConnection;
import javax.jms.XAQueueConnectionFactory;
import javax.jms.XATopicConnection;
import javax.jms.XATopicConnectionFactory;
import javax.naming.Reference;
import javax.naming.Referenceable;
import javax.naming.StringRefAddr;
import womp.internal.Deadline;
import womp.internal.Settings;

/**
 * Makes JMS connections to WOMP, with or without XA. It is a JavaBean that can be serialised, and
 * bound in a JNDI directory; either way the password goes with it. Times are in milliseconds.
 */
public final class WompConnectionFactory extends ContextFactory
    implements QueueConnectionFactory,
        TopicConnectionFactory,
        XAQueueConnectionFactory,
        XATopicConnectionFactory,
        Serializable,
        Referenceable {
  private interface Constructor<T extends JmsConnection> {
    T create(Settings settings, Domain domain, int prefetch, int receivePrefetch, AllowedClasses allowed)
        throws JMSException;
  }

  private static final long serialVersionUID = 1;
  private static final long UNSET = -1;

  private String servers = Settings.DEFAULT_SERVERS;
  private String userName;
  private String password;
  private String clientID;
  private String caFile;
  private String allowedClasses;
  private int prefetch = 100;
  private int receivePrefetch;
  private long heartbeat = Settings.DEFAULT_HEARTBEAT_MILLIS;
  private long timeout = UNSET;
  private long reconnectTimeout = UNSET;

  /** Makes a factory for 127.0.0.1:9667. */
  public WompConnectionFactory() {}

  /** Makes a factory for some servers; see {@link #setServers}. */
  public WompConnectionFactory(String servers) {
    setServers(servers);
  }

  /** Makes a factory for some servers and one user, with the arguments in ActiveMQ's order. */
  public WompConnectionFactory(String userName, String password, String servers) {
    this.userName = userName;
    this.password = password;
    setServers(servers);
  }

  private <T extends JmsConnection> T connect(Constructor<T> constructor, Domain domain, String user, String secret)
      throws JMSException {
    try {
      BrokerUrl url = BrokerUrl.parse(servers);
      Settings settings =
          new Settings(
              url.addresses(),
              user,
              secret,
              clientID,
              caFile == null ? null : Settings.trusting(Path.of(caFile)),
              heartbeat,
              getTimeout(),
              getReconnectTimeout(),
              url.startupMillis(Math.min(getTimeout(), getReconnectTimeout())));
      String patterns =
          allowedClasses != null ? allowedClasses : System.getProperty(AllowedClasses.SYSTEM_PROPERTY);
      return constructor.create(settings, domain, prefetch, receivePrefetch, new AllowedClasses(patterns));
    } catch (IOException | IllegalArgumentException e) {
      throw Errors.caused(new JMSException(e.getMessage()), e);
    }
  }

  @Override
  public Connection createConnection() throws JMSException {
    return connect(JmsConnection::new, Domain.ANY, userName, password);
  }

  @Override
  public Connection createConnection(String user, String secret) throws JMSException {
    return connect(JmsConnection::new, Domain.ANY, user, secret);
  }

  @Override
  public QueueConnection createQueueConnection() throws JMSException {
    return connect(JmsConnection::new, Domain.QUEUES, userName, password);
  }

  @Override
  public QueueConnection createQueueConnection(String user, String secret) throws JMSException {
    return connect(JmsConnection::new, Domain.QUEUES, user, secret);
  }

  @Override
  public TopicConnection createTopicConnection() throws JMSException {
    return connect(JmsConnection::new, Domain.TOPICS, userName, password);
  }

  @Override
  public TopicConnection createTopicConnection(String user, String secret) throws JMSException {
    return connect(JmsConnection::new, Domain.TOPICS, user, secret);
  }

  @Override
  public XAConnection createXAConnection() throws JMSException {
    return connect(JmsXaConnection::new, Domain.ANY, userName, password);
  }

  @Override
  public XAConnection createXAConnection(String user, String secret) throws JMSException {
    return connect(JmsXaConnection::new, Domain.ANY, user, secret);
  }

  @Override
  public XAQueueConnection createXAQueueConnection() throws JMSException {
    return connect(JmsXaConnection::new, Domain.QUEUES, userName, password);
  }

  @Override
  public XAQueueConnection createXAQueueConnection(String user, String secret) throws JMSException {
    return connect(JmsXaConnection::new, Domain.QUEUES, user, secret);
  }

  @Override
  public XATopicConnection createXATopicConnection() throws JMSException {
    return connect(JmsXaConnection::new, Domain.TOPICS, userName, password);
  }

  @Override
  public XATopicConnection createXATopicConnection(String user, String secret) throws JMSException {
    return connect(JmsXaConnection::new, Domain.TOPICS, user, secret);
  }

  /**
   * Lists the servers to try, separated by commas: HOST:PORT, womp://HOST:PORT, or
   * womps://HOST:PORT for TLS. ActiveMQ's URLs work too: tcp://HOST:PORT, ssl://HOST:PORT and
   * failover:(URL,URL). A URL's options set the other properties.
   */
  public void setServers(String servers) {
    BrokerUrl.parse(servers).configure(this);
    this.servers = servers;
  }

  /** See {@link #setServers}. */
  public String getServers() {
    return servers;
  }

  /** Does the same as {@link #setServers}, under ActiveMQ's name. */
  public void setBrokerURL(String url) {
    setServers(url);
  }

  /** See {@link #setServers}. */
  public String getBrokerURL() {
    return servers;
  }

  /** Sets the user for connections that name none. The default is the variables WOMP_LOGIN and WOMP_PASSCODE. */
  public void setUserName(String userName) {
    this.userName = userName;
  }

  /** See {@link #setUserName}. */
  public String getUserName() {
    return userName;
  }

  /** Sets that user's password. */
  public void setPassword(String password) {
    this.password = password;
  }

  /** Gives every connection this client id, which only one at a time can hold. */
  public void setClientID(String clientID) {
    this.clientID = clientID;
  }

  /** See {@link #setClientID}. */
  public String getClientID() {
    return clientID;
  }

  /** Names a PEM file of the certificates to trust for womps://, in place of the JVM's. */
  public void setCaFile(String caFile) {
    this.caFile = caFile;
  }

  /** See {@link #setCaFile}. */
  public String getCaFile() {
    return caFile;
  }

  /**
   * Lists the classes that a received ObjectMessage may hold besides the JDK's values and
   * collections, as patterns of {@link java.io.ObjectInputFilter}: "com.example.**;org.example.Order".
   * The default is the system property womp.jms.allowedClasses.
   */
  public void setAllowedClasses(String allowedClasses) {
    this.allowedClasses = allowedClasses;
  }

  /** See {@link #setAllowedClasses}. */
  public String getAllowedClasses() {
    return allowedClasses;
  }

  /**
   * Sets how many messages wait in the client for a listener or a topic subscriber; by default 100.
   */
  public void setPrefetch(int prefetch) {
    checkAtLeast(1, prefetch, "prefetch");
    this.prefetch = prefetch;
  }

  /** See {@link #setPrefetch}. */
  public int getPrefetch() {
    return prefetch;
  }

  /**
   * Sets how many of a queue's messages wait in the client for receive(). With the default, 0, each
   * call fetches one, and an idle consumer keeps none from the others.
   */
  public void setReceivePrefetch(int receivePrefetch) {
    checkAtLeast(0, receivePrefetch, "receivePrefetch");
    this.receivePrefetch = receivePrefetch;
  }

  /** See {@link #setReceivePrefetch}. */
  public int getReceivePrefetch() {
    return receivePrefetch;
  }

  /** Sets the heartbeat, by default 10 s. Either side gives up after twice that of silence. */
  public void setHeartbeat(long heartbeat) {
    checkAtLeast(1, heartbeat, "heartbeat");
    this.heartbeat = heartbeat;
  }

  /** See {@link #setHeartbeat}. */
  public long getHeartbeat() {
    return heartbeat;
  }

  /**
   * Sets how long a call waits for the server, reconnection included. The default is 30 s, or no
   * limit with a failover URL.
   */
  public void setTimeout(long timeout) {
    checkAtLeast(1, timeout, "timeout");
    this.timeout = timeout;
  }

  /** See {@link #setTimeout}. */
  public long getTimeout() {
    return timeout == UNSET ? defaultTimeout() : timeout;
  }

  /**
   * Sets how long a lost connection is tried again before its ExceptionListener is told. With 0 it
   * is told at once. The default is 30 s, or no limit with a failover URL.
   */
  public void setReconnectTimeout(long reconnectTimeout) {
    checkAtLeast(0, reconnectTimeout, "reconnectTimeout");
    this.reconnectTimeout = reconnectTimeout;
  }

  /** See {@link #setReconnectTimeout}. */
  public long getReconnectTimeout() {
    return reconnectTimeout == UNSET ? defaultTimeout() : reconnectTimeout;
  }

  private long defaultTimeout() {
    return BrokerUrl.parse(servers).failover() ? Deadline.FOREVER_MILLIS : Settings.DEFAULT_TIMEOUT_MILLIS;
  }

  private static void checkAtLeast(long minimum, long value, String name) {
    if (value < minimum) {
      throw new IllegalArgumentException(name + " is " + value + "; it must be at least " + minimum);
    }
  }

  boolean has(String property) {
    return properties().containsKey(property) || property.equals("brokerURL");
  }

  /** Sets a property by its name, as JNDI gives it. */
  void set(String name, String value) {
    switch (name) {
      case "servers", "brokerURL" -> setServers(value);
      case "userName" -> setUserName(value);
      case "password" -> setPassword(value);
      case "clientID" -> setClientID(value);
      case "caFile" -> setCaFile(value);
      case "allowedClasses" -> setAllowedClasses(value);
      case "prefetch" -> setPrefetch(count(name, value));
      case "receivePrefetch" -> setReceivePrefetch(count(name, value));
      case "heartbeat" -> setHeartbeat(number(name, value));
      case "timeout" -> setTimeout(number(name, value));
      case "reconnectTimeout" -> setReconnectTimeout(number(name, value));
      default -> throw new IllegalArgumentException("the properties are " + properties().keySet());
    }
  }

  /** Reads the value of a property or of a URL's option. */
  static long number(String name, String value) {
    try {
      return Long.parseLong(value.strip());
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(name + " is \"" + value + "\"; it must be a whole number", e);
    }
  }

  static int count(String name, String value) {
    return (int) Math.max(Integer.MIN_VALUE, Math.min(number(name, value), Integer.MAX_VALUE));
  }

  private Map<String, Object> properties() {
    Map<String, Object> properties = new LinkedHashMap<>();
    properties.put("servers", servers);
    properties.put("userName", userName);
    properties.put("password", password);
    properties.put("clientID", clientID);
    properties.put("caFile", caFile);
    properties.put("allowedClasses", allowedClasses);
    properties.put("prefetch", prefetch);
    properties.put("receivePrefetch", receivePrefetch);
    properties.put("heartbeat", heartbeat);
    properties.put("timeout", getTimeout());
    properties.put("reconnectTimeout", getReconnectTimeout());
    return properties;
  }

  @Override
  public Reference getReference() {
    Reference reference = new Reference(getClass().getName(), WompObjectFactory.class.getName(), null);
    properties()
        .forEach(
            (name, value) -> {
              if (value != null) {
                reference.add(new StringRefAddr(name, value.toString()));
              }
            });
    return reference;
  }

  @Override
  public String toString() {
    return "WompConnectionFactory[" + BrokerUrl.parse(servers) + "]";
  }
}
