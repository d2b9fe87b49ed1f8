package womp.internal;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * How to connect. The login, passcode, client id and TLS context may be null. While no server is
 * there, the first connection is tried for startupMillis, and a later one for reconnectMillis.
 */
public record Settings(
    List<Address> servers,
    String login,
    String passcode,
    String clientId,
    SSLContext tls,
    long heartbeatMillis,
    long timeoutMillis,
    long reconnectMillis,
    long startupMillis) {

  public static final String DEFAULT_SERVERS = "127.0.0.1:9667";
  public static final long DEFAULT_HEARTBEAT_MILLIS = 10_000;
  public static final long DEFAULT_TIMEOUT_MILLIS = 30_000;

  /** Returns the same settings for another client id. */
  public Settings withClientId(String id) {
    return new Settings(
        servers, login, passcode, id, tls, heartbeatMillis, timeoutMillis, reconnectMillis, startupMillis);
  }

  /** Returns a TLS context that trusts the certificates in a PEM or DER file, and no others. */
  public static SSLContext trusting(Path file) throws IOException {
    try {
      InputStream in = new ByteArrayInputStream(withoutByteOrderMark(Files.readAllBytes(file)));
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate one : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("trusted-" + store.size(), one);
      }
      if (store.size() == 0) {
        throw new IOException("it holds no certificate");
      }
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw new IOException("cannot read the certificates in " + file + ": " + e, e);
    }
  }

  /** Turns text that an editor saved with a byte order mark into the ASCII that the JDK reads. */
  private static byte[] withoutByteOrderMark(byte[] file) {
    String text =
        switch (file.length == 0 ? 0 : file[0] & 0xFF) {
          case 0xEF -> new String(file, StandardCharsets.UTF_8).substring(1);
          case 0xFE, 0xFF -> new String(file, StandardCharsets.UTF_16);
          default -> null;
        };
    return text == null ? file : text.getBytes(StandardCharsets.UTF_8);
  }

  @Override
  public String toString() {
    return servers.toString(); // a record's default toString would show the passcode
  }
}
