import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What the Java and JMS ends of the matrix share. peer_test.go describes the commands. */
abstract class Peer {
  static final String SERVER = System.getenv("WOMP_SERVER");
  static final long WAIT_MILLIS = 30_000;
  static final int MAX_MOVED = 20;

  abstract void send(String queue, String kind, byte[] body, Map<String, Object> headers) throws Exception;

  abstract String receive(String queue) throws Exception;

  abstract String request(String queue, String question) throws Exception;

  abstract void respond(String queue) throws Exception;

  abstract void produce(String queue, List<String> numbers) throws Exception;

  abstract void move(String from, String to) throws Exception;

  final void runCommands() throws Exception {
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      List<String> command = List.of(line.split("\t", -1));
      String queue = command.get(1);
      String answer = "";
      switch (command.get(0)) {
        case "send" -> send(queue, command.get(2), HexFormat.of().parseHex(command.get(3)), headers(command));
        case "receive" -> answer = receive(queue);
        case "request" -> answer = hex(request(queue, unhex(command.get(2))));
        case "respond" -> respond(queue);
        case "produce" -> produce(queue, command.subList(2, command.size()));
        case "move" -> move(queue, command.get(2));
        default -> throw new IllegalArgumentException(line);
      }
      System.out.println("ok\t" + answer);
    }
  }

  private static Map<String, Object> headers(List<String> command) {
    Map<String, Object> headers = new LinkedHashMap<>();
    for (String field : command.subList(4, command.size())) {
      String[] parts = field.split(":", -1);
      String text = unhex(parts[2]);
      Object value =
          switch (parts[1]) {
            case "boolean" -> Boolean.valueOf(text);
            case "byte" -> Byte.valueOf(text);
            case "short" -> Short.valueOf(text);
            case "int" -> Integer.valueOf(text);
            case "long" -> Long.valueOf(text);
            case "float" -> Float.valueOf(text);
            case "double" -> Double.valueOf(text);
            default -> text;
          };
      headers.put(unhex(parts[0]), value);
    }
    return headers;
  }

  static String describe(String kind, byte[] body, Map<String, Object> headers) {
    StringBuilder fields = new StringBuilder(kind + "\t" + HexFormat.of().formatHex(body));
    headers.forEach(
        (name, value) -> {
          String type = value instanceof Integer ? "int" : value.getClass().getSimpleName().toLowerCase(Locale.ROOT);
          fields.append("\t" + hex(name) + ":" + type + ":" + hex(value.toString()));
        });
    return fields.toString();
  }

  private static String hex(String text) {
    return HexFormat.of().formatHex(text.getBytes(UTF_8));
  }

  private static String unhex(String hex) {
    return new String(HexFormat.of().parseHex(hex), UTF_8);
  }
}
