package womp.jms;

import javax.jms.JMSException;
import javax.jms.XAQueueConnection;
import javax.jms.XATopicConnection;
import womp.internal.Settings;

/** A connection that can also make XA sessions. */
final class JmsXaConnection extends JmsConnection implements XAQueueConnection, XATopicConnection {
  JmsXaConnection(Settings settings, Domain domain, int prefetch, int receivePrefetch, AllowedClasses allowed)
      throws JMSException {
    super(settings, domain, prefetch, receivePrefetch, allowed);
  }

  @Override
  public JmsXaSession createXASession() throws JMSException {
    return addSession(() -> new JmsXaSession(this, Domain.ANY));
  }

  @Override
  public JmsXaSession createXAQueueSession() throws JMSException {
    return addSession(() -> new JmsXaSession(this, Domain.QUEUES));
  }

  @Override
  public JmsXaSession createXATopicSession() throws JMSException {
    return addSession(() -> new JmsXaSession(this, Domain.TOPICS));
  }
}
