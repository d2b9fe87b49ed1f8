package womp.jms;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSContext;
import jakarta.jms.XAConnectionFactory;
import jakarta.jms.XAJMSContext;

/**
 * The methods of a connection factory that make a JMSContext. The JMS 1.1 driver has an empty class
 * of this name.
 */
abstract class ContextFactory implements ConnectionFactory, XAConnectionFactory {
  @Override
  public JMSContext createContext() {
    return createContext(JMSContext.AUTO_ACKNOWLEDGE);
  }

  @Override
  public JMSContext createContext(int sessionMode) {
    return open(this::createConnection, sessionMode);
  }

  @Override
  public JMSContext createContext(String user, String password) {
    return createContext(user, password, JMSContext.AUTO_ACKNOWLEDGE);
  }

  @Override
  public JMSContext createContext(String user, String password, int sessionMode) {
    return open(() -> createConnection(user, password), sessionMode);
  }

  @Override
  public XAJMSContext createXAContext() {
    return new JmsXaContext((JmsXaConnection) Unchecked.get(this::createXAConnection));
  }

  @Override
  public XAJMSContext createXAContext(String user, String password) {
    return new JmsXaContext((JmsXaConnection) Unchecked.get(() -> createXAConnection(user, password)));
  }

  private static JMSContext open(Unchecked.Query<Connection> connect, int sessionMode) {
    JmsContext.checkSessionMode(sessionMode);
    return new JmsContext(new SharedConnection((JmsConnection) Unchecked.get(connect)), sessionMode);
  }
}
