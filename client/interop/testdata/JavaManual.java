import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import womp.Client;
import womp.Delivery;
import womp.Message;
import womp.Source;
import womp.Subscription;
import womp.Transaction;
import womp.Worker;

/** Supplies what the blocks of docs/java.md leave to the reader. */
final class JavaManual {
  public static void main(String[] arguments) throws Exception {
    try (Client client = Client.connect("127.0.0.1:9667")) {
      List<String> orders = List.of("two crates");
      client.subscribe(Source.of("topic://prices").durable("audit")).close();
      client.send("topic://prices", "7");
      client.send("jobs", "a job");
      // The blocks that run.
      client.browse(Source.of("invoices")).forEach(invoice -> System.out.println(invoice.text()));
    }
  }

  static void connectSecurely() throws Exception {
    // The block that needs TLS.
  }

  static void archive(String price) {
    System.out.println("archived " + price);
  }

  static void run(String job) {
    System.out.println("ran " + job);
  }

  static void awaitShutdown() throws Exception {
    try (Client observer = Client.connect("127.0.0.1:9667")) {
      while (observer.browse(Source.of("jobs")).findAny().isPresent()) {
        Thread.sleep(5);
      }
    }
  }

  static String priceOf(String item) {
    return "priced " + item;
  }

  static String invoiceFor(String order) {
    return "an invoice for " + order;
  }
}
