package womp.internal;

import java.util.Collections;
import java.util.Iterator;
import womp.WompException;

/** A BROWSE, fetched page by page. */
public final class Listing {
  private final Channel channel;
  private final Request browse;
  private Iterator<Reply> page = Collections.emptyIterator();
  private String after;
  private boolean last;

  /** Takes the BROWSE without an "after" header. */
  public Listing(Channel channel, Request browse) {
    this.channel = channel;
    this.browse = browse;
  }

  /** Returns the next message, or null after the last. */
  public Reply next() throws WompException {
    while (!page.hasNext() && !last) {
      Reply reply = channel.callIdempotent(browse.copy().header("after", after));
      page = reply.messages.iterator();
      after = reply.next;
      last = after == null;
    }
    return page.hasNext() ? page.next() : null;
  }
}
