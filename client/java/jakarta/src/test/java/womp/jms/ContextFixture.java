package womp.jms;

import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import java.util.ArrayList;
import java.util.List;
import org.junit.After;
import org.junit.Before;

/** Adds a context that acknowledges automatically. */
public abstract class ContextFixture extends JmsFixture {
  JMSContext context;
  private final List<JMSContext> contexts = new ArrayList<>();

  @Before
  public void openTheContext() {
    context = context(JMSContext.AUTO_ACKNOWLEDGE);
  }

  @After
  public void closeTheContexts() {
    contexts.forEach(JMSContext::close);
  }

  JMSContext context(int mode) {
    JMSContext made = factory.createContext(mode);
    contexts.add(made);
    return made;
  }

  static List<String> drain(JMSConsumer consumer) throws JMSException {
    List<String> texts = new ArrayList<>();
    for (Message next = consumer.receiveNoWait(); next != null; next = consumer.receiveNoWait()) {
      texts.add(text(next));
    }
    return texts;
  }
}
