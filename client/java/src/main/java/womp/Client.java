package womp;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import womp.internal.Address;
import womp.internal.Channel;
import womp.internal.Deadline;
import womp.internal.Listing;
import womp.internal.Reply;
import womp.internal.Request;
import womp.internal.Settings;

/**
 * A connection to a WOMP broker, for any number of threads. It reconnects by itself, restores its
 * subscriptions, and sends again what was unconfirmed without doubling it.
 *
 * <pre>{@code
 * try (Client client = Client.connect("127.0.0.1:9667")) {
 *   client.send("orders", "two crates of pears");
 *   Delivery order = client.get("orders", Duration.ofSeconds(5)).orElseThrow();
 *   System.out.println(order.message().text());
 *   order.ack();
 * }
 * }</pre>
 */
public final class Client implements AutoCloseable {
  private static final int SUBSCRIPTION_PREFETCH = 100;
  private static final int PREFETCH_PER_THREAD = 2;

  private final Channel channel;
  private final Set<Subscription> subscriptions = ConcurrentHashMap.newKeySet();
  private final Set<Worker> workers = ConcurrentHashMap.newKeySet();
  private final AtomicReference<Reply> pipelineFailure = new AtomicReference<>();
  /** Completes futures, so that what the application chains to them cannot stall the socket. */
  private final Executor completions =
      new ThreadPoolExecutor(
          0, 1, 1, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), Client::completionThread);

  private Client(Channel channel) {
    this.channel = channel;
  }

  private static Thread completionThread(Runnable task) {
    Thread thread = new Thread(task, "womp-completions");
    thread.setDaemon(true);
    return thread;
  }

  /** Connects with the default settings; see {@link Builder#servers}. */
  public static Client connect(String servers) throws WompException {
    return builder().servers(servers).connect();
  }

  /** Starts the settings of a connection. */
  public static Builder builder() {
    return new Builder();
  }

  /** Sends text, and waits for the confirmation. */
  public Receipt send(String destination, String text) throws WompException {
    return send(destination, Message.ofText(text).build());
  }

  /** Sends a message, and waits for the confirmation: a persistent message is then on disk. */
  public Receipt send(String destination, Message message) throws WompException {
    return new Receipt(channel.put(message.toPut(destination)));
  }

  /**
   * Sends a message without waiting, unless 1,024 messages or 16 MiB are unconfirmed. Messages are
   * stored in the order of the calls, and a refused message does not affect the others.
   */
  public CompletableFuture<Receipt> sendAsync(String destination, Message message) {
    CompletableFuture<Receipt> receipt = new CompletableFuture<>();
    channel.putPipelined(
        message.toPut(destination),
        reply -> {
          if (reply.failed()) {
            pipelineFailure.compareAndSet(null, reply);
            completions.execute(() -> receipt.completeExceptionally(reply.exception()));
          } else {
            completions.execute(() -> receipt.complete(new Receipt(reply)));
          }
        });
    return receipt;
  }

  /**
   * Waits until every {@link #sendAsync} so far is confirmed or has failed.
   *
   * @throws WompException the first failure since the last flush
   */
  public void flush() throws WompException {
    channel.awaitPuts();
    Reply failure = pipelineFailure.getAndSet(null);
    if (failure != null) {
      throw failure.exception();
    }
  }

  /** Takes one message from a queue, waiting this long for one to come. */
  public Optional<Delivery> get(String queue, Duration wait)
      throws WompException, InterruptedException {
    return get(Source.of(queue), wait);
  }

  /** Takes one message from a queue, waiting this long for one to come. */
  public Optional<Delivery> get(Source source, Duration wait)
      throws WompException, InterruptedException {
    Request get = source.toRequest("GET").header("ack", "client");
    return Optional.ofNullable(channel.get(get, Deadline.millis(wait, "wait")))
        .map(reply -> new Delivery(channel, reply));
  }

  /** Subscribes to a queue or a topic. */
  public Subscription subscribe(String destination) throws WompException {
    return subscribe(Source.of(destination));
  }

  /** Subscribes. Every delivery must be settled: by default, no more than 100 are unsettled. */
  public Subscription subscribe(Source source) throws WompException {
    Subscription subscription =
        new Subscription(channel, source, SUBSCRIPTION_PREFETCH, subscriptions::remove);
    subscriptions.add(subscription);
    return subscription;
  }

  /** Starts threads that handle a source's messages, by default prefetching two for each. */
  public Worker work(Source source, int threads, Worker.Handler handler) throws WompException {
    Objects.requireNonNull(handler, "handler");
    if (threads < 1) {
      throw new IllegalArgumentException("threads is " + threads + "; it must be at least 1");
    }
    Subscription subscription =
        new Subscription(channel, source, PREFETCH_PER_THREAD * threads, closed -> {});
    Worker worker = new Worker(channel, subscription, handler, workers::remove);
    workers.add(worker);
    worker.start(threads);
    return worker;
  }

  /** Deletes a durable subscription, and the messages that wait in it. */
  public void unsubscribe(String name) throws WompException {
    Objects.requireNonNull(name, "name");
    channel.call(new Request("UNSUBSCRIBE").header("name", name).flag("remove", true));
  }

  /** Sends a request and waits for its answer. It is not sent again if the connection breaks. */
  public Message request(String destination, Message request, Duration wait)
      throws WompException, InterruptedException {
    Request put = request.toUnaddressedPut(destination);
    return Message.from(
        channel.request(put, request.correlationId().orElse(null), Deadline.millis(wait, "wait")));
  }

  /** Answers a request. If the requester has gone, the answer is dropped, with no receipt. */
  public Optional<Receipt> reply(Message request, Message answer) throws WompException {
    try {
      return Optional.of(new Receipt(channel.put(answer.toAnswer(request))));
    } catch (WompException e) {
      if (e.code().equals("not-found") && request.replyTo().orElseThrow().startsWith("temp-")) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Begins a transaction. */
  public Transaction begin() {
    return new Transaction(channel);
  }

  /**
   * Lists a queue's messages without taking them. Pages are fetched as the stream is read, and a
   * failure there is an {@link UncheckedIOException}.
   */
  public Stream<Message> browse(Source source) throws WompException {
    Listing listing = new Listing(channel, source.toRequest("BROWSE"));
    return Stream.iterate(listing.next(), Objects::nonNull, previous -> nextOf(listing))
        .map(Message::from);
  }

  private static Reply nextOf(Listing listing) {
    try {
      return listing.next();
    } catch (WompException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Deletes a queue's messages, or those that the key or selector picks; returns how many. */
  public long delete(Source source) throws WompException {
    return channel.call(source.toRequest("DEL")).count;
  }

  /**
   * Moves a queue's messages, or those that the id or selector picks, and returns how many.
   *
   * @throws WompException also if only some were moved, as when the target fills up
   */
  public long move(Source source, String to) throws WompException {
    if (to.isBlank()) {
      throw new IllegalArgumentException("the target is empty; it must name a queue");
    }
    return channel.call(source.toRequest("MOVE").header("to", to)).movedCount();
  }

  /** Moves dead letters back to where each of them died, as {@link #move(Source, String)} does. */
  public long move(Source deadLetters) throws WompException {
    return channel.call(deadLetters.toRequest("MOVE")).movedCount();
  }

  /** Describes every destination, sorted by name. */
  public List<DestinationStats> stats() throws WompException {
    return stats("");
  }

  /** Describes the destinations that a name, a wildcard or a list matches, sorted by name. */
  public List<DestinationStats> stats(String destination) throws WompException {
    Reply reply = channel.callIdempotent(new Request("STATS").header("destination", destination));
    return reply.stats.getOrDefault("destination", List.of()).stream().map(DestinationStats::new).toList();
  }

  /** Lists the schedules that the user may manage, oldest first. */
  public List<ScheduleStatus> schedules() throws WompException {
    List<ScheduleStatus> all = new ArrayList<>();
    String after = null;
    do {
      Reply page = channel.callIdempotent(new Request("SCHEDULES").header("after", after));
      page.stats.getOrDefault("schedule", List.of()).forEach(row -> all.add(new ScheduleStatus(row)));
      after = page.next;
    } while (after != null);
    return all;
  }

  /** Ends a schedule. The messages that it has sent stay in their queues. */
  public void unschedule(String id) throws WompException {
    channel.call(new Request("UNSCHEDULE").header("message-id", id));
  }

  /** Lets running handlers and unconfirmed sends finish, and disconnects. */
  @Override
  public void close() {
    workers.forEach(Worker::close);
    subscriptions.forEach(Subscription::close);
    channel.awaitPuts();
    channel.close();
  }

  /** The settings of a connection. */
  public static final class Builder {
    private List<Address> servers = Address.parseAll(Settings.DEFAULT_SERVERS);
    private String login;
    private String passcode;
    private String clientId;
    private SSLContext tls;
    private long heartbeatMillis = Settings.DEFAULT_HEARTBEAT_MILLIS;
    private long timeoutMillis = Settings.DEFAULT_TIMEOUT_MILLIS;
    private long reconnectMillis = Deadline.FOREVER_MILLIS;

    private Builder() {}

    /**
     * Lists the servers to try, separated by commas: HOST:PORT, womp://HOST:PORT, or
     * womps://HOST:PORT for TLS. The default is 127.0.0.1:9667.
     */
    public Builder servers(String servers) {
      this.servers = Address.parseAll(servers);
      return this;
    }

    /** Logs in as a user. The default is the variables WOMP_LOGIN and WOMP_PASSCODE. */
    public Builder login(String login, String passcode) {
      this.login = login;
      this.passcode = passcode;
      return this;
    }

    /** Claims an id that no other connection may hold, and that durable subscriptions belong to. */
    public Builder clientId(String clientId) {
      this.clientId = clientId;
      return this;
    }

    /** Uses this context for womps:// in place of the JVM's default. */
    public Builder sslContext(SSLContext context) {
      tls = context;
      return this;
    }

    /** Trusts only the certificates in a PEM file for womps://. */
    public Builder caFile(Path file) throws IOException {
      return sslContext(Settings.trusting(file));
    }

    /** Sets the heartbeat, by default 10 s. Either side gives up after twice that of silence. */
    public Builder heartbeat(Duration heartbeat) {
      heartbeatMillis = positive(heartbeat, "heartbeat");
      return this;
    }

    /** Sets how long a call waits for the server, reconnection included; by default 30 s. */
    public Builder timeout(Duration timeout) {
      timeoutMillis = positive(timeout, "timeout");
      return this;
    }

    /** Closes the client after this long without a server. By default it never gives up. */
    public Builder reconnectTimeout(Duration timeout) {
      reconnectMillis = Deadline.millis(timeout, "reconnectTimeout");
      return this;
    }

    private static long positive(Duration duration, String what) {
      if (duration.isZero()) {
        throw new IllegalArgumentException(what + " must be more than zero");
      }
      return Deadline.millis(duration, what);
    }

    /** Connects to the first server that accepts the client. It fails at once if none is there. */
    public Client connect() throws WompException {
      Settings settings =
          new Settings(
              servers, login, passcode, clientId, tls, heartbeatMillis, timeoutMillis, reconnectMillis, 0);
      return new Client(Channel.open(settings, failure -> {}));
    }
  }
}
