package womp;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static womp.ClientFixture.assertCode;
import static womp.ClientFixture.builder;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import javax.jms.Connection;
import javax.jms.JMSSecurityException;
import javax.jms.Session;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;
import womp.jms.WompConnectionFactory;
import womp.jms.WompQueue;
import womp.testing.Await;
import womp.testing.Broker;

/** TLS and logins, for the client and the JMS driver. */
public class SecurityTest {
  private static final String PASSWORD = "pe<a>rs & 梨";

  @ClassRule public static final TemporaryFolder FILES = new TemporaryFolder();
  private static Broker broker;
  private static Path certificate;
  private static String secure;

  @Rule public final Timeout timeout = Await.rule();

  @BeforeClass
  public static void startABrokerWithACertificateAndAUser() throws Exception {
    File file = new File(FILES.getRoot(), "keys.p12");
    ProcessBuilder keytool =
        new ProcessBuilder(System.getProperty("java.home") + "/bin/keytool", "-keystore", file.getPath());
    String arguments = "-genkeypair -keyalg EC -dname CN=womp -ext san=ip:127.0.0.1 -alias a -storepass secret";
    keytool.command().addAll(List.of(arguments.split(" ")));
    assertEquals(0, keytool.start().waitFor());
    KeyStore keys = KeyStore.getInstance(file, "secret".toCharArray());
    certificate = pem("CERTIFICATE", keys.getCertificate("a").getEncoded());
    Path key = pem("PRIVATE KEY", keys.getKey("a", "secret".toCharArray()).getEncoded());
    broker =
        new Broker(
            "<tls listen='127.0.0.1:0' cert='%s' key='%s'/>".formatted(certificate, key) + user(PASSWORD));
    secure = "womps://" + broker.address("womps");
  }

  private static String user(String password) throws IOException {
    return "<user name='ann' hash='%s'><allow send='orders.>' receive='orders.>'/></user>"
        .formatted(Broker.hash(password));
  }

  private static Path pem(String kind, byte[] content) throws IOException {
    String encoded = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content);
    String text = "-----BEGIN %s-----\n%s\n-----END %1$s-----\n".formatted(kind, encoded);
    return Files.writeString(FILES.newFile().toPath(), text);
  }

  @AfterClass
  public static void stopTheBroker() {
    broker.close();
  }

  @Test
  public void aUserWorksOverTlsWithinTheirRights() throws Exception {
    String queue = Broker.name("orders");
    try (Client client = builder(secure).caFile(certificate).login("ann", PASSWORD).connect()) {
      client.send(queue, "梨".repeat(100_000));
      assertEquals(100_000, client.get(queue, Await.TIMEOUT).orElseThrow().message().text().length());
      assertCode("forbidden", () -> client.send("payroll", "m"));
    }
  }

  @Test
  public void aWrongOrMissingLoginIsRefused() {
    assertCode("unauthenticated", builder(broker.address())::connect);
    WompException wrong = assertCode("unauthenticated", builder(broker.address()).login("ann", "guess")::connect);
    assertFalse(wrong.getMessage().contains("guess"));
  }

  /** Sends a message with no login of its own. */
  public static void main(String[] servers) throws WompException {
    try (Client client = Client.connect(servers[0])) {
      client.send("orders.environment", "m");
    }
  }

  @Test
  public void theLoginComesFromTheEnvironment() throws Exception {
    try (Broker own = new Broker(user("pears"));
        Client client = builder(own.address()).login("ann", "pears").connect()) {
      String java = System.getProperty("java.home") + "/bin/java";
      ProcessBuilder program =
          new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), getClass().getName(), own.address());
      program.environment().putAll(Map.of("WOMP_LOGIN", "ann", "WOMP_PASSCODE", "pears"));
      assertEquals("", new String(program.redirectErrorStream(true).start().getInputStream().readAllBytes(), UTF_8));
      assertEquals(List.of("m"), ClientFixture.contents(client, "orders.environment"));
    }
  }

  @Test
  public void aCertificateMustBeTrustedAndNameTheHost() throws Exception {
    String untrusted = assertCode(WompException.CONNECTION_LOST, builder(secure)::connect).getMessage();
    assertTrue(untrusted, untrusted.contains("certification path"));
    Client.Builder misnamed = builder(secure.replace("127.0.0.1", "localhost")).caFile(certificate);
    String mismatch = assertCode(WompException.CONNECTION_LOST, misnamed::connect).getMessage();
    assertTrue(mismatch, mismatch.contains("matching localhost"));
  }

  @Test
  public void aCertificateFileIsReadAsAnyEditorSavesIt() throws Exception {
    String text = Files.readString(certificate).replace("\n", "\r\n");
    for (byte[] content : List.of(("\uFEFF" + text).getBytes(UTF_8), text.getBytes(UTF_16))) {
      Path file = Files.write(FILES.newFile().toPath(), content);
      assertCode("unauthenticated", builder(secure).caFile(file)::connect);
    }
    Path empty = FILES.newFile().toPath();
    String refusal = assertThrows(IOException.class, () -> builder(secure).caFile(empty)).getMessage();
    assertTrue(refusal, refusal.contains(empty.toString()));
  }

  @Test
  public void aLoginThatIsWithdrawnEndsTheClient() throws Exception {
    try (Broker own = new Broker(user(PASSWORD));
        Client client = builder(own.address()).login("ann", PASSWORD).connect()) {
      own.configure(user("another"));
      own.crash();
      assertCode("unauthenticated", () -> client.send("orders", "m"));
    }
  }

  @Test
  public void jmsNamesSecurityFailures() throws Exception {
    new WompConnectionFactory("ann", PASSWORD, "tcp://" + broker.address()).createConnection().close();
    WompConnectionFactory factory = new WompConnectionFactory(secure.replace("womps:", "ssl:"));
    factory.setCaFile(certificate.toString());
    assertThrows(JMSSecurityException.class, factory::createConnection);
    Connection connection = factory.createConnection("ann", PASSWORD);
    try {
      Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
      session.createProducer(new WompQueue(Broker.name("orders"))).send(session.createMessage());
      assertThrows(JMSSecurityException.class, () -> session.createConsumer(new WompQueue("payroll")));
    } finally {
      connection.close();
    }
  }
}
