import java.beans.Introspector;
import java.beans.PropertyDescriptor;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.jms.JMSException;
import javax.jms.MessageEOFException;
import org.apache.activemq.command.ActiveMQMapMessage;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQStreamMessage;
import org.apache.activemq.openwire.OpenWireFormat;

/**
 * Reads frames of one version with ActiveMQ's own code. For each, it prints what ActiveMQ makes of it as
 * lines of name=value, and then "frame=" and the frame as ActiveMQ writes it again.
 */
public final class Oracle {
  private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  private Oracle() {}

  public static void main(String[] arguments) throws Exception {
    DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
    for (int version = in.read(); version > 0; version = in.read()) {
      OpenWireFormat format = new OpenWireFormat(version);
      format.setTightEncodingEnabled(false);
      format.setCacheEnabled(false);
      format.setStackTraceEnabled(false);
      Object command = format.unmarshal(in);
      ByteArrayOutputStream frame = new ByteArrayOutputStream();
      format.marshal(command, new DataOutputStream(frame));
      describe(command);
      OUT.println("frame=" + HexFormat.of().formatHex(frame.toByteArray()));
    }
  }

  private static void describe(Object command) throws Exception {
    for (PropertyDescriptor property : Introspector.getBeanInfo(command.getClass()).getPropertyDescriptors()) {
      try {
        if (property.getReadMethod() != null) {
          OUT.println(property.getName() + "=" + show(property.getReadMethod().invoke(command)));
        }
      } catch (InvocationTargetException e) {
        OUT.println(property.getName() + " throws " + e.getCause());
      }
    }
    if (command instanceof ActiveMQMessage message) {
      for (Object name : Collections.list((Enumeration<?>) message.getPropertyNames())) {
        OUT.println("property " + name + "=" + typed(message.getObjectProperty((String) name)));
      }
    }
    if (command instanceof ActiveMQMapMessage message) {
      for (String name : Collections.list(message.getMapNames())) {
        OUT.println("entry " + name + "=" + typed(message.getObject(name)));
      }
    }
    if (command instanceof ActiveMQStreamMessage message) {
      OUT.println("stream=" + readStream(message));
    }
  }

  private static List<String> readStream(ActiveMQStreamMessage message) throws JMSException {
    List<String> values = new ArrayList<>();
    message.reset();
    try {
      while (true) {
        values.add(typed(message.readObject()));
      }
    } catch (MessageEOFException end) {
      return values;
    }
  }

  private static String typed(Object value) {
    return value == null ? "null" : value.getClass().getSimpleName() + " " + show(value);
  }

  private static String show(Object value) {
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof Object[] objects) {
      return Arrays.toString(objects);
    } else if (value instanceof Map<?, ?> map) {
      return new TreeMap<>(map).toString();
    }
    return String.valueOf(value);
  }
}
