package womp.jms;

import java.io.Serializable;
import javax.jms.JMSException;
import javax.jms.ObjectMessage;

/** A body of one object, held as a snapshot of its serialised form. */
final class JmsObjectMessage extends JmsMessage implements ObjectMessage {
  /** The serialised object, which is empty for null. */
  byte[] serialized;
  /**
   * The classes that may be deserialised. Null for an object that this process set, which needs no
   * checking.
   */
  private AllowedClasses allowed;

  JmsObjectMessage(byte[] serialized, AllowedClasses allowed) {
    this.serialized = serialized;
    this.allowed = allowed;
  }

  @Override
  public Serializable getObject() throws JMSException {
    return Serialization.read(serialized, allowed);
  }

  @Override
  public void setObject(Serializable object) throws JMSException {
    checkWritable();
    serialized = Serialization.write(object);
    allowed = null;
  }

  @Override
  Object body() throws JMSException {
    return getObject();
  }

  @Override
  public void clearBody() {
    super.clearBody();
    serialized = new byte[0];
  }
}
