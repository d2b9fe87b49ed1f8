package shop;

import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.TextMessage;
import java.util.Map;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.messaging.handler.annotation.SendTo;

/** A Spring Boot application that was written for ActiveMQ. It is given nothing but the broker's URL. */
@SpringBootApplication
public class Shop {
  private static final Map<String, Integer> PRICES = Map.of("pears", 3, "plums", 5);

  private final JmsTemplate jms;

  Shop(JmsTemplate jms) {
    this.jms = jms;
  }

  public static void main(String[] arguments) {
    SpringApplication.run(Shop.class, arguments);
  }

  /** Sends a MapMessage with a JmsTemplate. */
  @Bean
  ApplicationRunner announceTheOpening(ConnectionFactory connections) {
    return arguments -> jms.convertAndSend("openings", Map.of("connections", connections.getClass().getSimpleName()));
  }

  @JmsListener(destination = "openings")
  @SendTo("news")
  String publish(Map<String, String> opening) {
    return "open with a " + opening.get("connections");
  }

  /** Answers at the request's reply address. An unknown item throws, which rolls the delivery back. */
  @JmsListener(destination = "prices")
  String price(String item) {
    if (!PRICES.containsKey(item)) {
      throw new IllegalArgumentException("the shop has no " + item);
    }
    return PRICES.get(item).toString();
  }

  /** Asks for the price through a temporary queue, and sends an invoice in the transaction that takes the order. */
  @JmsListener(destination = "orders")
  @SendTo("invoices")
  String invoice(String item, @Header("quantity") int quantity) throws JMSException {
    Message price = jms.sendAndReceive("prices", session -> session.createTextMessage(item));
    return "%d %s cost %d".formatted(quantity, item, quantity * Integer.parseInt(((TextMessage) price).getText()));
  }
}
