package womp.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/**
 * Starts WOMP and ActiveMQ with their default stores, which sync, and runs {@link Load} on each in
 * turn. Its arguments are the womp binary and the two class paths for the load.
 *
 * <p>Variables: ROUNDS, WARM_SECONDS, MEASURED_SECONDS, ACTIVEMQ_HOME, and TMPDIR for the disk.
 */
public final class Comparison {
  private static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  private static final int START_MILLIS = 120_000;
  private static final int POLL_MILLIS = 100;

  private record Provider(String classPath, String contextFactory, String url) {}

  private final Path scratch = Files.createTempDirectory(Path.of(setting("TMPDIR", "/tmp")), "womp-jms-bench");
  private final List<Process> processes = new CopyOnWriteArrayList<>();

  private Comparison() throws IOException {}

  /** Runs the benchmark. The class's comment describes the arguments. */
  public static void main(String[] arguments) throws Exception {
    Comparison comparison = new Comparison();
    Runtime.getRuntime().addShutdownHook(new Thread(comparison::cleanUp));
    Provider womp = comparison.startWomp(arguments[0], arguments[1]);
    Provider activeMq = comparison.startActiveMq(arguments[2]);
    int rounds = Integer.parseInt(setting("ROUNDS", "3"));
    System.out.printf(
        "Persistent messages a second, from %d sessions to %d listeners; the median of %d rounds%n%n",
        Load.SENDERS, Load.LISTENERS, rounds);
    System.out.printf("%11s %9s %9s %6s%n", "connections", "WOMP", "ActiveMQ", "ratio");
    for (int connections : new int[] {1, Load.SENDERS + Load.LISTENERS}) {
      double[] ours = new double[rounds];
      double[] theirs = new double[rounds];
      for (int round = 0; round < rounds; round++) {
        ours[round] = comparison.measure(womp, connections);
        theirs[round] = comparison.measure(activeMq, connections);
      }
      System.out.printf(
          "%11d %9.0f %9.0f %6.1f%n", connections, median(ours), median(theirs), median(ours) / median(theirs));
    }
  }

  private static String setting(String variable, String defaultValue) {
    return Objects.requireNonNullElse(System.getenv(variable), defaultValue);
  }

  private static double median(double[] rates) {
    Arrays.sort(rates);
    return (rates[(rates.length - 1) / 2] + rates[rates.length / 2]) / 2;
  }

  private Provider startWomp(String binary, String classPath) throws Exception {
    int port = freePort();
    serve("womp", port, binary, "serve", "--listen", "127.0.0.1:" + port, "--http", "off", "--stomp", "off");
    return new Provider(classPath, "womp.jms.WompInitialContextFactory", "womp://127.0.0.1:" + port);
  }

  private Provider startActiveMq(String classPath) throws Exception {
    String home = setting("ACTIVEMQ_HOME", "/usr/share/activemq");
    int port = freePort();
    String url = "tcp://127.0.0.1:" + port;
    serve(
        "activemq", port, JAVA, "-Xmx1G", "-Dactivemq.home=" + home, "-Dactivemq.base=.",
        "-jar", home + "/bin/activemq.jar", "start", "broker:(" + url + ")?useJmx=false");
    return new Provider(classPath, "org.apache.activemq.jndi.ActiveMQInitialContextFactory", url);
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  private void serve(String name, int port, String... command) throws Exception {
    Path directory = Files.createDirectory(scratch.resolve(name));
    Path log = directory.resolve("log");
    Process broker =
        start(
            new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile()));
    for (int waited = 0; broker.isAlive() && waited < START_MILLIS; waited += POLL_MILLIS) {
      try {
        new Socket(InetAddress.getLoopbackAddress(), port).close();
        return;
      } catch (ConnectException notYet) {
        Thread.sleep(POLL_MILLIS);
      }
    }
    throw new IOException(name + " did not start:\n" + Files.readString(log));
  }

  private double measure(Provider provider, int connections) throws Exception {
    Process load =
        start(
            new ProcessBuilder(
                    JAVA, "-cp", provider.classPath, Load.class.getName(), provider.contextFactory, provider.url,
                    Integer.toString(connections), setting("WARM_SECONDS", "10"), setting("MEASURED_SECONDS", "5"))
                .redirectError(ProcessBuilder.Redirect.INHERIT));
    String rate = new String(load.getInputStream().readAllBytes(), UTF_8);
    if (load.waitFor() != 0) {
      throw new IOException("the load failed on " + provider.url);
    }
    return Double.parseDouble(rate);
  }

  private Process start(ProcessBuilder builder) throws IOException {
    Process process = builder.start();
    processes.add(process);
    return process;
  }

  private void cleanUp() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
    try (Stream<Path> files = Files.walk(scratch)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
