package womp.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.LogManager;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A {@code womp serve} process on a free loopback port. The variable WOMP names the binary. */
public final class Broker implements AutoCloseable {
  private static final String SHARED_CONFIG =
      """
      <queues>
        <queue name="fragile.>" max-failures="2" retry-delay="0"/>
        <queue name="small.>" max-messages="3"/>
      </queues>
      <limits max-frame="4MiB" max-backlog="1MiB"/>
      """;
  private static final String TOTAL_RULE =
      """
      <xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
        <xsl:output method="text"/>
        <xsl:param name="min" select="0"/>
        <xsl:template match="/"><xsl:value-of select="sum(//price[. >= $min])"/></xsl:template>
      </xsl:stylesheet>
      """;
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static Broker shared;

  static {
    LogManager.getLogManager().reset(); // many tests provoke warnings
  }

  private final Path directory = Files.createTempDirectory("womp-java");
  private String address = "127.0.0.1:0";
  private Process process;

  /** Starts a broker with these elements in its config.xml, and the rule "total". */
  public Broker(String config) throws Exception {
    configure(config);
    Files.writeString(Files.createDirectory(directory.resolve("rules")).resolve("total.xsl"), TOTAL_RULE);
    start();
  }

  /** Returns the broker of the tests that neither stop nor configure one. */
  public static synchronized Broker shared() throws Exception {
    if (shared == null) {
      shared = new Broker(SHARED_CONFIG);
      Runtime.getRuntime().addShutdownHook(new Thread(shared::close));
    }
    return shared;
  }

  /** Returns a name that no other test uses. */
  public static String name(String prefix) {
    return prefix + ".n" + NAMES.incrementAndGet();
  }

  public static String hash(String password) throws IOException {
    Process passwd = new ProcessBuilder(binary(), "passwd").start();
    try (OutputStream in = passwd.getOutputStream()) {
      in.write(password.getBytes(UTF_8));
    }
    return new String(passwd.getInputStream().readAllBytes(), UTF_8).strip();
  }

  private static String binary() {
    return Objects.requireNonNull(System.getenv("WOMP"), "set WOMP to the broker's binary");
  }

  /** Writes config.xml, which takes effect at the next start. */
  public void configure(String config) throws IOException {
    Files.writeString(directory.resolve("config.xml"), "<config>" + config + "</config>");
  }

  public String address() {
    return address;
  }

  /** Returns where "womp" or "womps" listens. */
  public String address(String transport) throws Exception {
    Pattern listening = Pattern.compile("transport=" + transport + " address=(\\S+)\\s");
    Await.until("the broker listens", () -> listening.matcher(log()).find() || !process.isAlive());
    Matcher line = listening.matcher(log());
    if (!line.find()) {
      throw new IOException("the broker did not start:\n" + log());
    }
    return line.group(1);
  }

  private String log() throws IOException {
    return Files.readString(directory.resolve("log"));
  }

  public void start() throws Exception {
    process =
        new ProcessBuilder(binary(), "serve", "--listen", address, "--http", "off", "--stomp", "off")
            .directory(directory.toFile())
            .redirectError(directory.resolve("log").toFile())
            .start();
    address = address("womp");
  }

  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  /** Kills the broker, and starts it again on the same port and data. */
  public void crash() throws Exception {
    kill();
    start();
  }

  @Override
  public void close() {
    kill();
    try (Stream<Path> files = Files.walk(directory)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
