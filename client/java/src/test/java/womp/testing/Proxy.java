package womp.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** Stands between a client and a broker, and breaks their connection at a chosen frame. */
public final class Proxy implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final Set<Socket> clients = ConcurrentHashMap.newKeySet();
  private final Set<Socket> muted = ConcurrentHashMap.newKeySet();
  private final AtomicReference<String> requestToLose = new AtomicReference<>();
  private final AtomicReference<String> replyToLose = new AtomicReference<>();
  private final AtomicInteger connections = new AtomicInteger();
  private final AtomicInteger pings = new AtomicInteger();
  private final int port;
  private final CompletableFuture<Void> accepting;

  public Proxy(Broker broker) throws IOException {
    port = Integer.parseInt(broker.address().split(":")[1]);
    accepting = CompletableFuture.runAsync(this::accept, Await::start);
  }

  public String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  public int connections() {
    return connections.get();
  }

  public int pings() {
    return pings.get();
  }

  /** The next request that holds this text never arrives, and its connection breaks. */
  public void loseRequest(String text) {
    requestToLose.set(text);
  }

  /** The next reply that holds this text never arrives, and its connection breaks. */
  public void loseReply(String text) {
    replyToLose.set(text);
  }

  /** The present connections carry no more replies, but stay open. */
  public void mute() {
    muted.addAll(clients);
  }

  /** Breaks the present connections. */
  public void cut() throws IOException {
    for (Socket client : clients) {
      client.close();
    }
  }

  private void accept() {
    try {
      while (true) {
        Socket client = listener.accept();
        Socket server = new Socket(InetAddress.getLoopbackAddress(), port);
        clients.add(client);
        connections.incrementAndGet();
        Await.start(() -> forward(client, server, requestToLose));
        Await.start(() -> forward(server, client, replyToLose));
      }
    } catch (IOException closed) {
      return;
    }
  }

  private void forward(Socket from, Socket to, AtomicReference<String> textToLose) {
    try (from; to) {
      to.setTcpNoDelay(true);
      InputStream in = new BufferedInputStream(from.getInputStream());
      for (String frame = readFrame(in); frame != null; frame = readFrame(in)) {
        String text = textToLose.get();
        if (text != null && frame.contains(text) && textToLose.compareAndSet(text, null)) {
          return;
        } else if (!muted.contains(to)) {
          pings.addAndGet(textToLose == replyToLose && frame.contains(">PING<") ? 1 : 0);
          to.getOutputStream().write((frame.length() + "\n" + frame).getBytes(ISO_8859_1));
        }
      }
    } catch (IOException broken) {
      return;
    }
  }

  /** Returns a counted frame's bytes, one to a character; null at the end. */
  static String readFrame(InputStream in) throws IOException {
    int length = 0;
    for (int digit = in.read(); digit != '\n'; digit = in.read()) {
      if (digit < 0) {
        return null;
      }
      length = 10 * length + digit - '0';
    }
    return new String(in.readNBytes(length), ISO_8859_1);
  }

  @Override
  public void close() throws IOException {
    listener.close();
    accepting.join(); // until then the port can still take a connection
    cut();
  }
}
