import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import womp.Client;
import womp.Delivery;
import womp.Message;
import womp.Transaction;
import womp.WompException;

/** The Java client's end of the matrix. */
final class JavaPeer extends Peer {
  private static final Duration WAIT = Duration.ofMillis(WAIT_MILLIS);

  private final Client client;

  private JavaPeer(Client client) {
    this.client = client;
  }

  public static void main(String[] arguments) throws Exception {
    try (Client client = Client.connect(SERVER)) {
      new JavaPeer(client).runCommands();
    }
  }

  @Override
  void send(String queue, String kind, byte[] body, Map<String, Object> headers) throws Exception {
    Message.Builder message =
        switch (kind) {
          case "bytes" -> Message.ofBytes(body);
          case "xml" -> Message.ofXml(new String(body, UTF_8));
          default -> Message.ofText(new String(body, UTF_8));
        };
    headers.forEach(message::header);
    client.send(queue, message.build());
  }

  @Override
  String receive(String queue) throws Exception {
    Delivery delivery = client.get(queue, WAIT).orElseThrow();
    delivery.ack();
    Message message = delivery.message();
    return describe(message.isBinary() ? "bytes" : "text", message.bytes(), message.headers());
  }

  @Override
  String request(String queue, String question) throws Exception {
    return client.request(queue, Message.ofText(question).build(), WAIT).text();
  }

  @Override
  void respond(String queue) throws Exception {
    Delivery request = client.get(queue, WAIT).orElseThrow();
    client.reply(request.message(), Message.ofText("re: " + request.message().text()).build());
    request.ack();
  }

  @Override
  void produce(String queue, List<String> numbers) throws Exception {
    numbers.forEach(number -> client.sendAsync(queue, Message.ofText(number).build()));
    client.flush();
  }

  @Override
  void move(String from, String to) throws Exception {
    try (Transaction transaction = client.begin()) {
      for (int moved = 0; moved < MAX_MOVED; moved++) {
        Optional<Delivery> next = client.get(from, Duration.ZERO);
        if (next.isEmpty()) {
          break;
        }
        transaction.ack(next.get());
        transaction.send(to, next.get().message());
      }
      transaction.commit();
    } catch (WompException e) {
      if (!List.of(WompException.ROLLED_BACK, WompException.IN_DOUBT).contains(e.code())) {
        throw e;
      }
    }
  }
}
