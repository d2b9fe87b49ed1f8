package womp.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import womp.WompException;

/**
 * One socket, with the thread that reads it and pairs replies with requests.
 *
 * <p>Adding a request does no I/O, so it is safe under any lock. Whoever flushes writes for all the
 * threads that added meanwhile. The reader never writes: a server that is blocked writing to us
 * stops reading, and the two would wait for each other.
 */
final class Link {
  private static final int BUFFER_BYTES = 8 << 10;
  private static final int CHUNK_BYTES = 128 << 10;
  private static final String QUIET = "<quiet/><request-id>quiet</request-id>";

  /** Is told, on the reader's thread, what no request waits for. */
  interface Owner {
    void delivered(Reply delivery);

    /** Something is to be flushed, or the link has ended. Must not block. */
    void nudge();
  }

  private record Call(String command, Consumer<Reply> answer) {}

  final Address address;
  private final Socket tcp;
  private final Socket socket;
  private final OutputStream out;
  private final Owner owner;
  private final Thread reader;

  private final ArrayDeque<Call> inOrder = new ArrayDeque<>();
  private final Map<String, Call> byId = new HashMap<>();
  private long lastId;
  private Bytes filling = new Bytes(BUFFER_BYTES);
  private Bytes spare = new Bytes(BUFFER_BYTES);
  private boolean writing;
  private boolean finishing;

  private volatile boolean progressed;
  private volatile Reply cause;

  /** Takes a connected socket; it is tcp itself, or TLS over it. */
  Link(Address address, Socket tcp, Socket socket, Owner owner) throws IOException {
    this.address = address;
    this.tcp = tcp;
    this.socket = socket;
    this.owner = owner;
    out = socket.getOutputStream();
    FrameReader frames = new FrameReader(socket.getInputStream());
    reader = new Thread(() -> read(frames), "womp-reader " + address);
    reader.setDaemon(true);
    reader.start();
  }

  boolean isOpen() {
    return cause == null;
  }

  /** Returns why it ended. */
  Reply cause() {
    return cause;
  }

  /** Adds a request, or returns false if the link has ended. The answer comes on the reader. */
  synchronized boolean add(Request request, String moreHeaders, Consumer<Reply> answer) {
    if (cause != null) {
      return false;
    }
    inOrder.add(new Call(request.command, answer));
    request.writeTo(filling, moreHeaders);
    return true;
  }

  /** Adds a request whose reply may come out of turn, so that a waiting GET holds nothing up. */
  synchronized boolean addWaiting(Request request, Consumer<Reply> answer) {
    if (cause != null) {
      return false;
    }
    String id = Long.toString(++lastId);
    byId.put(id, new Call(request.command, answer));
    request.writeTo(filling, "<request-id>" + id + "</request-id>");
    return true;
  }

  /** Adds a request whose outcome is not waited for. */
  synchronized void addQuiet(Request request) {
    if (cause == null) {
      request.writeTo(filling, QUIET);
    }
  }

  CompletableFuture<Reply> add(Request request) {
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    if (!add(request, "", reply::complete)) {
      reply.complete(lost());
    }
    return reply;
  }

  /** Returns the reply to a request that the link's end left unanswered. */
  Reply lost() {
    return Reply.error(
        WompException.CONNECTION_LOST, "lost the connection to " + address + ": " + cause.errorText);
  }

  /** Has another thread flush, which gathers what is added until it runs. */
  void flushSoon() {
    owner.nudge();
  }

  void flush() {
    if (Thread.currentThread() == reader) {
      flushSoon();
      return;
    }
    for (Bytes batch = claim(null); batch != null; batch = claim(batch)) {
      try {
        for (int at = 0; at < batch.size; at += CHUNK_BYTES) {
          out.write(batch.array, at, Math.min(CHUNK_BYTES, batch.size - at));
          if (batch.size - at > CHUNK_BYTES) {
            progressed = true;
          }
        }
      } catch (IOException e) {
        // The reader ends the link, once it has read whatever reason the server gave.
        continue;
      }
    }
  }

  /** Hands in the batch that was written, if any, and takes the next unless another thread will. */
  private synchronized Bytes claim(Bytes written) {
    if (written != null) {
      written.size = 0;
      spare = written.array.length > 8 * CHUNK_BYTES ? new Bytes(BUFFER_BYTES) : written;
      writing = false;
      if (finishing) {
        notifyAll();
      }
    }
    if (writing || filling.size == 0) {
      return null;
    }
    Bytes batch = filling;
    filling = spare;
    writing = true;
    return batch;
  }

  private void read(FrameReader frames) {
    try {
      while (cause == null) {
        try {
          route(frames.next());
        } catch (SocketTimeoutException e) {
          if (!progressed) { // else our heartbeat is stuck behind a large frame that still moves
            throw new IOException("the server was silent for " + tcp.getSoTimeout() + " ms", e);
          }
          progressed = false;
        }
      }
    } catch (IOException e) {
      abort(Reply.error(WompException.CONNECTION_LOST, e.getMessage()));
    } finally {
      abort(Reply.error(WompException.CONNECTION_LOST, "the reading thread failed"));
      unanswered().forEach(call -> call.answer.accept(lost()));
      owner.nudge();
    }
  }

  private void route(Reply reply) {
    reply.link = this;
    if (reply.status == null) {
      owner.delivered(reply);
    } else if (reply.is("not-leader") || reply.is("shutting-down") || reply.is("store-failed")) {
      abort(reply); // what is unanswered is settled with whichever server comes next
    } else if (reply.requestId != null) {
      Call call = waiting(reply.requestId);
      if (call != null) {
        call.answer.accept(reply);
      }
    } else {
      Call call = answeredBy(reply);
      if (call != null) {
        call.answer.accept(reply);
      } else {
        abort(reply.failed() ? reply : Reply.error("bad-frame", "a reply came to no request"));
      }
    }
  }

  private synchronized Call waiting(String id) {
    return byId.remove(id);
  }

  /** Returns null for a parting word, which must not be taken for the oldest request's refusal. */
  private synchronized Call answeredBy(Reply reply) {
    Call oldest = inOrder.peek();
    boolean unreadable = reply.is("too-large") || reply.is("bad-xml") || reply.is("bad-frame");
    if (oldest == null || !(oldest.command.equals(reply.command) || unreadable)) {
      return null;
    }
    return inOrder.remove();
  }

  private synchronized List<Call> unanswered() {
    List<Call> calls = new ArrayList<>(inOrder);
    calls.addAll(byId.values());
    inOrder.clear();
    byId.clear();
    return calls;
  }

  /** Ends the link at once. The first reason given is the one that is kept. */
  void abort(Reply reason) {
    synchronized (this) {
      if (cause == null) {
        cause = reason;
      }
    }
    try {
      tcp.close();
    } catch (IOException e) {
      Channel.LOG.log(System.Logger.Level.DEBUG, "closing the socket failed", e);
    }
  }

  /**
   * Closes the sending side and waits for the server to close its own, by when it has run every
   * request and let go of the client id.
   */
  void finish(Deadline deadline) {
    flush();
    boolean interrupted = false;
    synchronized (this) {
      finishing = true;
      while (writing && !deadline.passed()) {
        interrupted |= deadline.waitOn(this);
      }
    }
    try {
      if (isOpen() && !deadline.passed()) {
        socket.shutdownOutput();
        awaitEnd(deadline);
      }
    } catch (IOException e) {
      Channel.LOG.log(System.Logger.Level.DEBUG, "the socket was already broken", e);
    }
    abort(Reply.error(WompException.CLOSED, "the client is closed"));
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Waits until the reader has given its last answer. */
  void awaitEnd(Deadline deadline) {
    boolean interrupted = false;
    while (reader.isAlive() && !deadline.passed()) {
      try {
        reader.join(Math.max(1, deadline.leftMillis()));
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
