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
 * Starts WOMP and ActiveMQ with their default stores, which sync, and runs {@link Load} in turn with
 * ActiveMQ's client on each broker, and with WOMP's driver on WOMP. The arguments are the womp binary
 * and the load's class paths: first the one with WOMP's driver, then the one with ActiveMQ's client.
 *
 * <p>Variables: ROUNDS, WARM_SECONDS, MEASURED_SECONDS, ACTIVEMQ_HOME, and TMPDIR for the disk.
 */
public final class Comparison {
  private static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  private static final int START_MILLIS = 120_000;
  private static final int POLL_MILLIS = 100;
  private static final String WOMP_DRIVER = "womp.jms.WompInitialContextFactory";
  private static final String ACTIVEMQ_CLIENT = "org.apache.activemq.jndi.ActiveMQInitialContextFactory";

  private record Provider(String name, String classPath, String contextFactory, String url) {}

  private final Path scratch = Files.createTempDirectory(Path.of(setting("TMPDIR", "/tmp")), "womp-jms-bench");
  private final List<Process> processes = new CopyOnWriteArrayList<>();

  private Comparison() throws IOException {}

  /** Runs the benchmark. The class's comment describes the arguments. */
  public static void main(String[] arguments) throws Exception {
    Comparison comparison = new Comparison();
    Runtime.getRuntime().addShutdownHook(new Thread(comparison::cleanUp));
    int wompPort = freePort();
    int openWirePort = freePort();
    comparison.startWomp(arguments[0], wompPort, openWirePort);
    int activeMqPort = freePort();
    comparison.startActiveMq(activeMqPort);
    List<Provider> providers =
        List.of(
            new Provider("ActiveMQ, ActiveMQ's client", arguments[2], ACTIVEMQ_CLIENT, tcpUrl(activeMqPort)),
            new Provider("WOMP, ActiveMQ's client", arguments[2], ACTIVEMQ_CLIENT, tcpUrl(openWirePort)),
            new Provider("WOMP, WOMP's driver", arguments[1], WOMP_DRIVER, "womp://127.0.0.1:" + wompPort));
    int rounds = Integer.parseInt(setting("ROUNDS", "3"));
    System.out.printf(
        "Persistent messages a second, from %d sessions to %d listeners; the median of %d rounds%n%n",
        Load.SENDERS, Load.LISTENERS, rounds);
    System.out.printf("%-28s %11s %9s %6s%n", "broker, client", "connections", "rate", "ratio");
    comparison.compare(providers, 1, rounds);
    comparison.compare(providers, Load.SENDERS + Load.LISTENERS, rounds);
  }

  /** Prints each provider's rate, and its ratio to the rate of the first provider. */
  private void compare(List<Provider> providers, int connections, int rounds) throws Exception {
    double[][] rates = new double[providers.size()][rounds];
    for (int round = 0; round < rounds; round++) {
      for (int i = 0; i < providers.size(); i++) {
        rates[i][round] = measure(providers.get(i), connections);
      }
    }
    for (int i = 0; i < providers.size(); i++) {
      double rate = median(rates[i]);
      System.out.printf("%-28s %11d %9.0f %6.2f%n", providers.get(i).name, connections, rate, rate / median(rates[0]));
    }
  }

  private static String setting(String variable, String defaultValue) {
    return Objects.requireNonNullElse(System.getenv(variable), defaultValue);
  }

  private static double median(double[] rates) {
    Arrays.sort(rates);
    return (rates[(rates.length - 1) / 2] + rates[rates.length / 2]) / 2;
  }

  private void startWomp(String binary, int port, int openWirePort) throws Exception {
    serve(
        "womp", openWirePort, binary, "serve", "--listen", "127.0.0.1:" + port,
        "--openwire", "127.0.0.1:" + openWirePort, "--http", "off", "--stomp", "off");
  }

  private void startActiveMq(int port) throws Exception {
    String home = setting("ACTIVEMQ_HOME", "/usr/share/activemq");
    serve(
        "activemq", port, JAVA, "-Xmx1G", "-Dactivemq.home=" + home, "-Dactivemq.base=.",
        "-jar", home + "/bin/activemq.jar", "start", "broker:(" + tcpUrl(port) + ")?useJmx=false");
  }

  private static String tcpUrl(int port) {
    return "tcp://127.0.0.1:" + port;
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
