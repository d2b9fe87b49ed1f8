import java.util.Map;
import javax.jms.Connection;
import javax.jms.ConnectionFactory;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.Queue;
import javax.jms.Session;
import javax.jms.TextMessage;
import javax.naming.Context;
import javax.naming.InitialContext;
import womp.Client;
import womp.jms.WompSession;

/** Supplies what the blocks of docs/jms.md leave to the reader. */
final class JmsManual {
  public static void main(String[] arguments) throws Exception {
    try (Client client = Client.connect("127.0.0.1:9667")) {
      client.send("NL.Order", "<order>pears</order>");
    }
    // The blocks that run.
  }

  static void show(Message message) throws JMSException {
    System.out.println(message.getJMSDestination() + "\n" + ((TextMessage) message).getText());
  }
}
