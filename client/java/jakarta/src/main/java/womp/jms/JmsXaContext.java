package womp.jms;

import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.XAJMSContext;
import javax.transaction.xa.XAResource;

/** A connection and one XA session, behind the simplified API. */
final class JmsXaContext extends JmsContext implements XAJMSContext {
  JmsXaContext(JmsXaConnection connection) {
    super(new SharedConnection(connection), SESSION_TRANSACTED);
  }

  @Override
  JmsSession newSession(JmsConnection connection) throws JMSException {
    return ((JmsXaConnection) connection).createXASession();
  }

  @Override
  public JMSContext getContext() {
    return this;
  }

  @Override
  public XAResource getXAResource() {
    return ((JmsXaSession) Unchecked.get(this::session)).getXAResource();
  }
}
