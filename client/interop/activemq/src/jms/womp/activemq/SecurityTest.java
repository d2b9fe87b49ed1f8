package womp.activemq;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import javax.jms.Connection;
import javax.jms.JMSException;
import javax.jms.JMSSecurityException;
import javax.jms.Session;
import javax.net.ssl.TrustManagerFactory;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSslConnectionFactory;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.TemporaryFolder;
import womp.testing.Broker;

/** TLS, logins and permissions. */
public class SecurityTest extends Fixture {
  private static final String PASSWORD = "pe<a>rs & 梨";

  @ClassRule public static final TemporaryFolder FILES = new TemporaryFolder();
  private static KeyStore keys;
  private static OpenWireBroker broker;

  @BeforeClass
  public static void startABrokerWithACertificateAndUsers() throws Exception {
    Path store = FILES.getRoot().toPath().resolve("keys.p12");
    ProcessBuilder keytool =
        new ProcessBuilder(System.getProperty("java.home") + "/bin/keytool", "-keystore", store.toString());
    String arguments = "-genkeypair -keyalg EC -dname CN=womp -ext san=ip:127.0.0.1 -alias a -storepass secret";
    keytool.command().addAll(List.of(arguments.split(" ")));
    assertEquals(0, keytool.start().waitFor());
    keys = KeyStore.getInstance(store.toFile(), "secret".toCharArray());
    Path certificate = pem("CERTIFICATE", keys.getCertificate("a").getEncoded());
    Path key = pem("PRIVATE KEY", keys.getKey("a", "secret".toCharArray()).getEncoded());
    broker =
        new OpenWireBroker(
            """
            <tls openwire="127.0.0.1:0" cert="%s" key="%s"/>
            <user name="shop" hash="%s"><allow send="queue://orders.>"/></user>
            <user name="billing" hash="%3$s"><allow receive="queue://orders.>"/></user>
            """
                .formatted(certificate, key, Broker.hash(PASSWORD)));
  }

  private static Path pem(String kind, byte[] content) throws IOException {
    String text = "-----BEGIN %s-----\n%s\n-----END %1$s-----\n";
    return Files.writeString(FILES.newFile().toPath(), text.formatted(kind, Base64.getEncoder().encodeToString(content)));
  }

  @AfterClass
  public static void stopTheBroker() {
    broker.close();
  }

  private Connection logIn(ActiveMQConnectionFactory factory, String user, String password) throws JMSException {
    factory.setUserName(user);
    factory.setPassword(password);
    Connection connection = open(factory);
    connection.start();
    return connection;
  }

  private Connection logIn(String user, String password) throws JMSException {
    return logIn(new ActiveMQConnectionFactory(broker.url()), user, password);
  }

  @Test
  public void usersTalkOverTls() throws Exception {
    TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(keys);
    ActiveMQSslConnectionFactory factory = new ActiveMQSslConnectionFactory(broker.tlsUrl());
    factory.setKeyAndTrustManagers(null, trust.getTrustManagers(), null);
    send(session(logIn(factory, "shop", PASSWORD)), queue, "pears");
    assertReceives(session(logIn(factory, "billing", PASSWORD)).createConsumer(queue), "pears");
  }

  @Test
  public void aWrongOrMissingLoginIsRefused() {
    assertThrows(JMSSecurityException.class, () -> logIn("shop", "plums"));
    assertThrows(JMSSecurityException.class, () -> logIn("stranger", PASSWORD));
    assertThrows(JMSSecurityException.class, () -> logIn(null, null));
  }

  @Test
  public void aUserDoesOnlyWhatIsAllowedAndKeepsTheConnection() throws Exception {
    Session shop = session(logIn("shop", PASSWORD));
    Session billing = session(logIn("billing", PASSWORD));
    assertForbidden("receive", () -> shop.createConsumer(queue));
    assertForbidden("receive", () -> browse(shop, queue, null));
    assertForbidden("send", () -> send(billing, queue, "forged"));
    assertForbidden("send", () -> send(shop, shop.createQueue(queue.getPhysicalName() + ",payroll"), "partly"));
    send(shop, queue, "pears");
    assertHolds(billing, queue, "pears");
  }

  private static void assertForbidden(String permission, ThrowingRunnable action) {
    String message = assertThrows(JMSSecurityException.class, action).getMessage();
    assertTrue(message, message.contains("no " + permission + " permission"));
  }

  /** The client does not wait for a transacted send, so only the commit can report its refusal. */
  @Test
  public void aForbiddenSendFailsItsWholeTransaction() throws Exception {
    Session shop = transactedSession(logIn("shop", PASSWORD));
    assertThrows(
        JMSException.class,
        () -> {
          send(shop, queue, "allowed");
          shop.createProducer(null).send(shop.createQueue("payroll"), shop.createTextMessage("forbidden"));
          shop.commit();
        });
    assertHolds(session(logIn("billing", PASSWORD)), queue);
  }
}
