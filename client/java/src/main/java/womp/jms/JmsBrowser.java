package womp.jms;

import java.io.UncheckedIOException;
import java.util.Enumeration;
import java.util.NoSuchElementException;
import javax.jms.IllegalStateException;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.Queue;
import javax.jms.QueueBrowser;
import womp.WompException;
import womp.internal.Listing;
import womp.internal.Reply;

/** Lists a queue page by page: what a consumer could take now, not what is delayed or in flight. */
final class JmsBrowser implements QueueBrowser {
  private final JmsSession session;
  private final ConsumerOptions options;
  private volatile boolean closed;

  JmsBrowser(JmsSession session, ConsumerOptions options) throws JMSException {
    this.session = session;
    this.options = options;
    session.connection.temporaries.checkMayReceive(options.destination);
    try { // JMS wants a bad queue or selector refused now
      session.channel.callIdempotent(options.request.copy().header("limit", 1));
    } catch (WompException e) {
      throw Errors.of(e);
    }
  }

  @Override
  public Enumeration<Message> getEnumeration() throws JMSException {
    checkOpen();
    try {
      return new Messages();
    } catch (WompException e) {
      throw Errors.of(e);
    }
  }

  @Override
  public Queue getQueue() throws JMSException {
    checkOpen();
    return (Queue) options.given;
  }

  @Override
  public String getMessageSelector() throws JMSException {
    checkOpen();
    return options.selector;
  }

  private void checkOpen() throws JMSException {
    session.checkOpen();
    if (closed) {
      throw new IllegalStateException("the browser is closed");
    }
  }

  @Override
  public void close() {
    closed = true;
  }

  private final class Messages implements Enumeration<Message> {
    private final Listing listing = new Listing(session.channel, options.request);
    private Reply next;

    Messages() throws WompException {
      advance();
    }

    private void advance() throws WompException {
      do {
        next = listing.next();
      } while (next != null && !"ready".equals(next.state));
    }

    @Override
    public boolean hasMoreElements() {
      try {
        if (closed || session.isHalted()) {
          return false;
        } else if (next == null) {
          advance();
        }
        return next != null;
      } catch (WompException e) {
        throw new UncheckedIOException(e); // returning false would make a partial listing look complete
      }
    }

    @Override
    public Message nextElement() {
      if (!hasMoreElements()) {
        throw new NoSuchElementException();
      }
      Message message = MessageDecoder.decode(next, session.connection, null);
      next = null;
      return message;
    }
  }
}
