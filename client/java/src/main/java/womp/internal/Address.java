package womp.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a server listens, and whether with TLS. */
public record Address(String host, int port, boolean tls) {
  private static final int PLAIN_PORT = 9667;
  private static final int TLS_PORT = 9669;
  private static final Pattern FORM =
      Pattern.compile(
          "(?:(womps?)://)?(?:\\[([^\\]]+)]|([^\\s:/@\\[\\]?]+))(?::(\\d{1,5}))?/?",
          Pattern.CASE_INSENSITIVE);

  /** Reads a list of servers that is separated by commas. */
  public static List<Address> parseAll(String servers) {
    if (servers.contains("@")) {
      throw new IllegalArgumentException("a server's address takes no login; give that separately");
    }
    List<Address> addresses = new ArrayList<>();
    for (String server : servers.split(",", -1)) {
      addresses.add(parse(server.strip(), false));
    }
    return List.copyOf(addresses);
  }

  /** Reads one address; with tls it is encrypted whatever its scheme. */
  static Address parse(String server, boolean tls) {
    Matcher form = FORM.matcher(server);
    if (form.matches()) {
      boolean secure = tls || "womps".equalsIgnoreCase(form.group(1));
      int defaultPort = secure ? TLS_PORT : PLAIN_PORT;
      int port = form.group(4) == null ? defaultPort : Integer.parseInt(form.group(4));
      if (port >= 1 && port <= 65535) {
        return new Address(form.group(2) == null ? form.group(3) : form.group(2), port, secure);
      }
    }
    throw new IllegalArgumentException(
        "the server \"" + server + "\" must be HOST:PORT, womp://HOST:PORT or womps://HOST:PORT");
  }

  @Override
  public String toString() {
    return (tls ? "womps://" : "") + (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }
}
