package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.Serializable;
import java.io.StringReader;
import java.util.List;
import java.util.Properties;
import javax.jms.Queue;
import javax.jms.Session;
import javax.naming.ConfigurationException;
import javax.naming.Context;
import javax.naming.InitialContext;
import javax.naming.NameAlreadyBoundException;
import javax.naming.NameNotFoundException;
import javax.naming.Reference;
import javax.naming.Referenceable;
import javax.naming.spi.NamingManager;
import org.junit.Test;

/** 4.2, administered objects. */
public class JndiTest extends JmsFixture {
  private static Context context(String settings) throws Exception {
    Properties environment = new Properties();
    environment.load(new StringReader(settings));
    environment.put(Context.INITIAL_CONTEXT_FACTORY, "womp.jms.WompInitialContextFactory");
    return new InitialContext(environment);
  }

  @Test
  public void aProgramFindsItsFactoryAndDestinations() throws Exception {
    Context context =
        context("java.naming.provider.url = womp://%s \r\nqueue.jms/Orders = %s \r\ntopic.Prices = prices"
            .formatted(factory.getServers(), queue.getQueueName()));
    send(queue, "m");
    factory = (WompConnectionFactory) context.lookup("QueueConnectionFactory");
    Session own = session(started(factory), Session.AUTO_ACKNOWLEDGE);
    assertEquals(List.of("m"), drain(own.createConsumer((Queue) context.lookup("jms/Orders"))));
    assertEquals(new WompTopic("prices"), context.lookup("Prices"));
    assertEquals(new WompQueue("a.b"), context.lookup("dynamicQueues/a.b"));
    assertEquals(new WompTopic("a.b"), context.lookup("dynamicTopics/a.b"));
    assertThrows(NameNotFoundException.class, () -> context.lookup("absent"));
  }

  @Test
  public void theMoreSpecificSettingWins() throws Exception {
    Context context = context("connectionFactoryNames = a, b\nconnection.b.prefetch = 2\nconnection.prefetch = 7");
    assertEquals(7, ((WompConnectionFactory) context.lookup("a")).getPrefetch());
    assertEquals(2, ((WompConnectionFactory) context.lookup("b")).getPrefetch());
  }

  @Test
  public void aBadSettingIsNamed() {
    for (String key :
        List.of("connection.prefech", "connection.prefetch", "connection.other.timeout", "java.naming.provider.url")) {
      String message = assertThrows(ConfigurationException.class, () -> context(key + " = a b")).getMessage();
      assertTrue(message, message.startsWith(key + ": "));
    }
  }

  @Test
  public void namesCanBeBoundAndListed() throws Exception {
    Context context = context("connectionFactoryNames = f");
    context.bind("q", queue);
    assertThrows(NameAlreadyBoundException.class, () -> context.bind("q", topic));
    context.rename("q", "r");
    context.unbind("f");
    assertEquals(1, list(context.list("")).size());
    assertEquals(queue, context.listBindings("").next().getObject());
  }

  @Test
  public void objectsAreStoredByReferenceOrSerialised() throws Exception {
    factory.setPrefetch(3);
    factory.setPassword("secret");
    for (Object original : List.of(factory, queue, topic)) {
      Reference reference = ((Referenceable) original).getReference();
      Object referenced = NamingManager.getObjectInstance(reference, null, null, null);
      Object serialised = session.createObjectMessage((Serializable) original).getObject();
      for (Object copy : List.of(referenced, serialised)) {
        assertEquals(reference.toString(), ((Referenceable) copy).getReference().toString());
      }
    }
  }
}
