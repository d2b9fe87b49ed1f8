package womp.internal;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import womp.WompException;

/** Finds a server that accepts the client, and logs in. */
final class Dialer {
  private static final long MAX_CONNECT_MILLIS = 5_000;

  private final Settings settings;
  private final Connection.Owner owner;
  private final Request connect;
  private Address leader;
  private int first;

  Dialer(Settings settings, Connection.Owner owner) {
    this.settings = settings;
    this.owner = owner;
    boolean hasLogin = settings.login() != null;
    boolean hasPasscode = hasLogin || settings.passcode() != null;
    connect =
        new Request("CONNECT")
            .header("client-id", settings.clientId())
            .header("login", hasLogin ? settings.login() : System.getenv("WOMP_LOGIN"))
            .header("passcode", hasPasscode ? settings.passcode() : System.getenv("WOMP_PASSCODE"))
            .header("heartbeat", settings.heartbeatMillis());
  }

  /**
   * Notes a connection that ended. The next dial tries that server last, and tries first the leader
   * that the server named.
   */
  void ended(Connection connection) {
    int index = settings.servers().indexOf(connection.address);
    if (index >= 0) {
      first = index + 1;
    }
    leader = leaderNamedBy(connection);
  }

  /**
   * Tries each server once, and each leader that one of them names.
   *
   * @throws WompException with the server's code if it refused the login; with not-leader if a
   *     cluster is there but has no leader; else with connection-lost, whose cause is a
   *     ProtocolException if every server speaks another protocol
   */
  Connection dial() throws WompException {
    Deque<Address> untried = new ArrayDeque<>();
    if (leader != null) {
      untried.add(leader);
      leader = null;
    }
    for (int i = 0; i < settings.servers().size(); i++) {
      untried.add(settings.servers().get((first + i) % settings.servers().size()));
    }
    Set<Address> tried = new HashSet<>();
    List<String> failures = new ArrayList<>();
    String code = WompException.CONNECTION_LOST;
    int wrongPorts = 0;
    for (Address address = untried.poll(); address != null; address = untried.poll()) {
      if (tried.contains(address)) {
        continue;
      }
      tried.add(address);
      Connection connection;
      try {
        connection = open(address);
      } catch (IOException e) {
        failures.add(address + ": " + e);
        continue;
      }
      boolean loggedIn = logIn(connection);
      if (loggedIn) {
        return connection;
      }
      failures.add(address + ": " + connection.cause().errorText);
      if (connection.cause().is("not-leader")) {
        code = "not-leader";
      } else if (connection.cause().is("bad-frame")) {
        wrongPorts++;
      }
      Address named = leaderNamedBy(connection);
      if (named != null) {
        untried.addFirst(named);
      }
    }
    WompException failure = new WompException(code, "cannot connect to " + String.join("; nor to ", failures));
    if (wrongPorts == tried.size()) {
      failure.initCause(new ProtocolException("no server speaks WOMP on the port that was given"));
    }
    throw failure;
  }

  private boolean logIn(Connection connection) throws WompException {
    CompletableFuture<Reply> answer = connection.add(connect);
    connection.flush();
    long timeoutMillis = Math.min(settings.timeoutMillis(), 2 * settings.heartbeatMillis());
    Reply reply = Deadline.in(timeoutMillis).await(answer);
    if (reply == null) {
      reply = Reply.error(WompException.TIMEOUT, "no answer in " + timeoutMillis + " ms");
    }
    if (!reply.failed()) {
      return true;
    }
    connection.abort(reply);
    if (reply.is("unauthenticated")
        || reply.is("forbidden")
        || reply.is("in-use")
        || reply.is("bad-header")) {
      throw reply.exception();
    }
    return false;
  }

  private static Address leaderNamedBy(Connection connection) {
    String named = connection.cause().leader;
    try {
      // A redirection must never send the login outside TLS.
      return named == null ? null : Address.parse(named, connection.address.tls());
    } catch (IllegalArgumentException e) {
      Channel.LOG.log(System.Logger.Level.WARNING, "ignoring the leader: {0}", e.getMessage());
      return null;
    }
  }

  private Connection open(Address address) throws IOException {
    int connectMillis = (int) Math.min(MAX_CONNECT_MILLIS, settings.timeoutMillis());
    Socket tcp = new Socket();
    try {
      tcp.setTcpNoDelay(true);
      tcp.connect(new InetSocketAddress(address.host(), address.port()), connectMillis);
      tcp.setSoTimeout((int) Math.min(2 * settings.heartbeatMillis(), Integer.MAX_VALUE));
      return new Connection(address, tcp, address.tls() ? secure(tcp, address) : tcp, owner);
    } catch (IOException e) {
      tcp.close();
      throw e;
    }
  }

  private Socket secure(Socket tcp, Address address) throws IOException {
    SSLSocketFactory factory =
        settings.tls() == null
            ? (SSLSocketFactory) SSLSocketFactory.getDefault()
            : settings.tls().getSocketFactory();
    SSLSocket socket = (SSLSocket) factory.createSocket(tcp, address.host(), address.port(), true);
    SSLParameters parameters = socket.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    socket.setSSLParameters(parameters);
    socket.startHandshake();
    return socket;
  }
}
