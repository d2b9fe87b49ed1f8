package womp.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import womp.WompException;

/**
 * One socket, with the thread that reads it and pairs replies with requests.
 *
 * <p>Adding a request does no I/O, so it is safe under any lock. A thread that flushes also writes
 * the requests that other threads have added meanwhile. The reader never writes, because a server
 * that is blocked in writing stops reading, and the two sides would deadlock. A sender
 * may stand in for the reader thread, as {@link ReaderRole} describes.
 *
 * <p>A virtual thread neither reads nor writes. If it were interrupted while it waited on the socket,
 * the JDK would close the socket, which other threads share.
 */
final class Connection {
  private static final int BUFFER_BYTES = 8 << 10;
  private static final int CHUNK_BYTES = 128 << 10;
  private static final String QUIET = "<quiet/><request-id>quiet</request-id>";

  /** Receives, on the reader's thread, the events that no request waits for. */
  interface Owner {
    void delivered(Reply delivery);

    /** Is called when there is output to flush, or the connection has ended. It must not block. */
    void wakeUp();

    /** Reports whether the server may push a message. */
    boolean expectsDeliveries();
  }

  private record Call(String command, Consumer<Reply> answer) {}

  final Address address;
  private final Socket tcp;
  private final Socket socket;
  private final OutputStream out;
  private final Owner owner;
  private final FrameReader frames;
  private final int silenceMillis;
  private final Thread reader;
  private final ReaderRole readerRole;
  private final Executor writerForVirtualThreads = SerialExecutor.named("womp-writer");

  private final ArrayDeque<Call> inOrder = new ArrayDeque<>();
  private final Map<String, Call> byId = new HashMap<>();
  private long lastId;
  private Bytes unwritten = new Bytes(BUFFER_BYTES);
  private Bytes spare = new Bytes(BUFFER_BYTES);
  private boolean writing;
  private boolean finishing;

  private volatile boolean writeProgressed;
  private volatile Reply cause;

  /** Takes a connected socket. The parameter socket is tcp itself, or TLS over tcp. */
  Connection(Address address, Socket tcp, Socket socket, Owner owner) throws IOException {
    this.address = address;
    this.tcp = tcp;
    this.socket = socket;
    this.owner = owner;
    out = socket.getOutputStream();
    frames = new FrameReader(socket.getInputStream());
    silenceMillis = tcp.getSoTimeout();
    reader = new Thread(this::read, "womp-reader " + address);
    readerRole = new ReaderRole(reader);
    reader.setDaemon(true);
    reader.start();
  }

  boolean isOpen() {
    return cause == null;
  }

  /** Returns why the connection ended, or null while it is open. */
  Reply cause() {
    return cause;
  }

  /**
   * Adds a request, or returns false if the connection has ended. The reader's thread passes on the
   * reply.
   */
  synchronized boolean add(Request request, String moreHeaders, Consumer<Reply> answer) {
    if (cause != null) {
      return false;
    }
    inOrder.add(new Call(request.command, answer));
    request.writeTo(unwritten, moreHeaders);
    return true;
  }

  /** Adds a request whose reply may come out of order, so that a waiting GET holds nothing up. */
  synchronized boolean addOutOfOrder(Request request, Consumer<Reply> answer) {
    if (cause != null) {
      return false;
    }
    String id = Long.toString(++lastId);
    byId.put(id, new Call(request.command, answer));
    request.writeTo(unwritten, "<request-id>" + id + "</request-id>");
    return true;
  }

  /** Adds a request whose outcome is not waited for. */
  synchronized void addQuiet(Request request) {
    if (cause == null) {
      request.writeTo(unwritten, QUIET);
    }
  }

  CompletableFuture<Reply> add(Request request) {
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    boolean added = add(request, "", reply::complete);
    if (!added) {
      reply.complete(lost());
    }
    return reply;
  }

  /** Returns the reply to a request that the connection's end left unanswered. */
  Reply lost() {
    return Reply.error(
        WompException.CONNECTION_LOST, "lost the connection to " + address + ": " + cause.errorText);
  }

  /**
   * Makes another thread flush. Requests that are added before that thread runs share its write.
   */
  void flushSoon() {
    owner.wakeUp();
  }

  void flush() {
    if (readerRole.isHeldByCurrentThread()) {
      flushSoon();
      return;
    }
    readerRole.recall();
    if (VirtualThreads.isCurrentThreadVirtual()) {
      CompletableFuture.runAsync(this::write, writerForVirtualThreads).join();
    } else {
      write();
    }
  }

  /** Flushes, and reads on this thread until the answer or the deadline comes, unless another thread is reading. */
  void flushAndRead(CompletableFuture<Reply> answer, Deadline deadline) {
    if (VirtualThreads.isCurrentThreadVirtual()) {
      flush();
      return;
    }
    write();
    boolean taken = readerRole.tryTake();
    if (!taken) {
      return;
    }
    try {
      tcp.setSoTimeout(ReaderRole.TIMEOUT_MILLIS);
      while (!answer.isDone() && cause == null && !deadline.passed()) {
        route(frames.next());
      }
    } catch (SocketTimeoutException e) {
      // The reader thread takes over, because the call is still unanswered.
    } catch (IOException e) {
      abort(e);
    } catch (RuntimeException | Error e) {
      abort(Reply.error(WompException.CONNECTION_LOST, "the reading thread failed"));
      throw e;
    } finally {
      releaseReaderRole();
    }
  }

  private void releaseReaderRole() {
    readerRole.release();
    if (!isIdle()) {
      readerRole.recall();
    }
  }

  private synchronized boolean isIdle() {
    return cause == null && !finishing && inOrder.isEmpty() && byId.isEmpty() && !owner.expectsDeliveries();
  }

  private void write() {
    for (Bytes batch = nextBatch(null); batch != null; batch = nextBatch(batch)) {
      try {
        for (int at = 0; at < batch.size; at += CHUNK_BYTES) {
          out.write(batch.array, at, Math.min(CHUNK_BYTES, batch.size - at));
          if (batch.size - at > CHUNK_BYTES) {
            writeProgressed = true;
          }
        }
      } catch (IOException e) {
        // The reader ends the connection, once it has read whatever reason the server gave.
        continue;
      }
    }
  }

  /**
   * Recycles the batch that was written, if any. Returns the next batch, or null if there is none
   * or another thread is writing.
   */
  private synchronized Bytes nextBatch(Bytes written) {
    if (written != null) {
      written.size = 0;
      spare = written.array.length > 8 * CHUNK_BYTES ? new Bytes(BUFFER_BYTES) : written;
      writing = false;
      if (finishing) {
        notifyAll();
      }
    }
    if (writing || unwritten.size == 0) {
      return null;
    }
    Bytes batch = unwritten;
    unwritten = spare;
    writing = true;
    return batch;
  }

  private void read() {
    try {
      while (cause == null) {
        try {
          Reply reply = frames.next();
          route(reply);
          if ("PUT".equals(reply.command) && isIdle()) {
            letSendersRead();
          }
        } catch (SocketTimeoutException e) {
          // While a large frame is still being written, the heartbeat is queued behind it.
          if (!writeProgressed) {
            throw new IOException("the server was silent for " + silenceMillis + " ms", e);
          }
          writeProgressed = false;
        }
      }
    } catch (IOException e) {
      abort(e);
    } finally {
      abort(Reply.error(WompException.CONNECTION_LOST, "the reading thread failed"));
      removeUnansweredCalls().forEach(call -> call.answer.accept(lost()));
      owner.wakeUp();
    }
  }

  private void letSendersRead() throws IOException {
    releaseReaderRole();
    readerRole.awaitRecall();
    tcp.setSoTimeout(silenceMillis);
  }

  private void route(Reply reply) {
    reply.connection = this;
    if (reply.status == null) {
      owner.delivered(reply);
    } else if (reply.is("not-leader") || reply.is("shutting-down") || reply.is("store-failed")) {
      abort(reply); // the next connection resolves the unanswered requests
    } else if (reply.requestId != null) {
      Call call = removeWaitingCall(reply.requestId);
      if (call != null) {
        call.answer.accept(reply);
      }
    } else {
      Call call = removeAnsweredCall(reply);
      if (call != null) {
        call.answer.accept(reply);
      } else {
        abort(reply.failed() ? reply : Reply.error("bad-frame", "a reply came to no request"));
      }
    }
  }

  private synchronized Call removeWaitingCall(String id) {
    return byId.remove(id);
  }

  /**
   * Returns the call that a reply answers. Returns null for the error that a server sends before it
   * closes, which must not be mistaken for a refusal of the oldest request.
   */
  private synchronized Call removeAnsweredCall(Reply reply) {
    Call oldest = inOrder.peek();
    boolean unreadable = reply.is("too-large") || reply.is("bad-xml") || reply.is("bad-frame");
    if (oldest == null || !(oldest.command.equals(reply.command) || unreadable)) {
      return null;
    }
    return inOrder.remove();
  }

  private synchronized List<Call> removeUnansweredCalls() {
    List<Call> calls = new ArrayList<>(inOrder);
    calls.addAll(byId.values());
    inOrder.clear();
    byId.clear();
    return calls;
  }

  private void abort(IOException failure) {
    String code = failure instanceof ProtocolException ? "bad-frame" : WompException.CONNECTION_LOST;
    abort(Reply.error(code, failure.getMessage()));
  }

  /** Ends the connection at once. The first reason given is the one that is kept. */
  void abort(Reply reason) {
    synchronized (this) {
      if (cause == null) {
        cause = reason;
      }
    }
    readerRole.recall();
    try {
      tcp.close();
    } catch (IOException e) {
      Channel.LOG.log(System.Logger.Level.DEBUG, "closing the socket failed", e);
    }
  }

  /**
   * Closes the sending side and waits for the server to close its own, at which point the server
   * has run every request and released the client id.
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

  /** Waits until the reader has passed on its last reply. */
  void awaitEnd(Deadline deadline) {
    boolean interrupted = false;
    while (reader.isAlive() && !deadline.passed()) {
      try {
        reader.join(Math.max(1, deadline.remainingMillis()));
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
