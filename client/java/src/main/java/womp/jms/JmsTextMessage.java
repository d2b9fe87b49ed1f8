package womp.jms;

import javax.jms.JMSException;
import javax.jms.TextMessage;

/** A body of text. */
final class JmsTextMessage extends JmsMessage implements TextMessage {
  private String text;

  JmsTextMessage(String text) {
    this.text = text;
  }

  @Override
  public String getText() {
    return text;
  }

  @Override
  public void setText(String text) throws JMSException {
    checkWritable();
    this.text = text;
  }

  @Override
  Object body() {
    return text;
  }

  @Override
  public void clearBody() {
    super.clearBody();
    text = null;
  }
}
