package womp.jms;

import javax.jms.JMSException;
import javax.jms.QueueSession;
import javax.jms.Session;
import javax.jms.TopicSession;
import javax.jms.TransactionInProgressException;
import javax.jms.XAQueueSession;
import javax.jms.XATopicSession;
import javax.transaction.xa.XAResource;

/** A session that a transaction manager commits. Outside a transaction it acknowledges automatically. */
final class JmsXaSession extends JmsSession implements XAQueueSession, XATopicSession {
  private final XAResource resource = new JmsXaResource(this);

  JmsXaSession(JmsConnection connection, Domain domain) {
    super(connection, domain, Session.AUTO_ACKNOWLEDGE);
  }

  @Override
  public XAResource getXAResource() {
    return resource;
  }

  @Override
  public Session getSession() throws JMSException {
    return getQueueSession();
  }

  @Override
  public QueueSession getQueueSession() throws JMSException {
    checkOpen();
    return this;
  }

  @Override
  public TopicSession getTopicSession() throws JMSException {
    checkOpen();
    return this;
  }

  @Override
  public boolean getTransacted() throws JMSException {
    checkOpen();
    return true;
  }

  @Override
  public int getAcknowledgeMode() throws JMSException {
    checkOpen();
    return Session.SESSION_TRANSACTED;
  }

  @Override
  public void commit() throws JMSException {
    throw managed("commit");
  }

  @Override
  public void rollback() throws JMSException {
    throw managed("rollback");
  }

  private JMSException managed(String method) throws JMSException {
    checkOpen();
    return new TransactionInProgressException(method + " is not for an XA session; call it on the transaction manager");
  }
}
