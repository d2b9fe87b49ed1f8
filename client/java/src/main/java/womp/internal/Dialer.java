package womp.internal;

import java.io.IOException;
import java.net.InetSocketAddress;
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

/** Finds the server that will serve, and logs in. */
final class Dialer {
  private static final long MAX_CONNECT_MILLIS = 5_000;

  private final Settings settings;
  private final Link.Owner owner;
  private final Request connect;
  private Address leader;
  private int first;

  Dialer(Settings settings, Link.Owner owner) {
    this.settings = settings;
    this.owner = owner;
    connect =
        new Request("CONNECT")
            .header("client-id", settings.clientId())
            .header("login", settings.login())
            .header("passcode", settings.passcode())
            .header("heartbeat", settings.heartbeatMillis());
  }

  /** Learns from a link that ended: its server is tried last, and the leader it named first. */
  void ended(Link link) {
    int index = settings.servers().indexOf(link.address);
    if (index >= 0) {
      first = index + 1;
    }
    leader = leaderNamedBy(link);
  }

  /**
   * Tries each server once, and each leader that one of them names.
   *
   * @throws WompException with the server's code if it refused the login; with not-leader if a
   *     cluster is there but has no leader; else with connection-lost
   */
  Link dial() throws WompException {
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
    for (Address address = untried.poll(); address != null; address = untried.poll()) {
      if (!tried.add(address)) {
        continue;
      }
      Link link;
      try {
        link = open(address);
      } catch (IOException e) {
        failures.add(address + ": " + e);
        continue;
      }
      if (logIn(link)) {
        return link;
      }
      failures.add(address + ": " + link.cause().errorText);
      if (link.cause().is("not-leader")) {
        code = "not-leader";
      }
      Address named = leaderNamedBy(link);
      if (named != null) {
        untried.addFirst(named);
      }
    }
    throw new WompException(code, "cannot connect to " + String.join("; nor to ", failures));
  }

  private boolean logIn(Link link) throws WompException {
    CompletableFuture<Reply> answer = link.add(connect);
    link.flush();
    long patienceMillis = Math.min(settings.timeoutMillis(), 2 * settings.heartbeatMillis());
    Reply reply = Deadline.in(patienceMillis).await(answer);
    if (reply == null) {
      reply = Reply.error(WompException.TIMEOUT, "no answer in " + patienceMillis + " ms");
    }
    if (!reply.failed()) {
      return true;
    }
    link.abort(reply);
    if (reply.is("unauthenticated")
        || reply.is("forbidden")
        || reply.is("in-use")
        || reply.is("bad-header")) {
      throw reply.exception();
    }
    return false;
  }

  private static Address leaderNamedBy(Link link) {
    String named = link.cause().leader;
    try {
      // The login must not leave TLS on a server's say-so.
      return named == null ? null : Address.parse(named, link.address.tls());
    } catch (IllegalArgumentException e) {
      Channel.LOG.log(System.Logger.Level.WARNING, "ignoring the leader: {0}", e.getMessage());
      return null;
    }
  }

  private Link open(Address address) throws IOException {
    int connectMillis = (int) Math.min(MAX_CONNECT_MILLIS, settings.timeoutMillis());
    Socket tcp = new Socket();
    try {
      tcp.setTcpNoDelay(true);
      tcp.connect(new InetSocketAddress(address.host(), address.port()), connectMillis);
      tcp.setSoTimeout((int) Math.min(2 * settings.heartbeatMillis(), Integer.MAX_VALUE));
      return new Link(address, tcp, address.tls() ? secure(tcp, address) : tcp, owner);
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
