package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.Map;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageFormatException;
import javax.jms.StreamMessage;
import org.junit.Test;

/** 3.5.4 and 3.11.3: every cell of the two conversion tables, on received messages. */
public class ConversionTest extends JmsFixture {
  private interface Reader {
    Object read(String type) throws Throwable;
  }

  private static final List<String> PROPERTY_TYPES =
      List.of("Boolean", "Byte", "Short", "Int", "Long", "Float", "Double", "String");
  private static final Map<Object, String> READABLE_AS =
      Map.of(
          true, "Boolean=true String=true",
          (byte) 1, "Byte=1 Short=1 Int=1 Long=1 String=1",
          (short) 2, "Short=2 Int=2 Long=2 String=2",
          3, "Int=3 Long=3 String=3",
          4L, "Long=4 String=4",
          5.5f, "Float=5.5 Double=5.5 String=5.5",
          6.5, "Double=6.5 String=6.5",
          "7", "Boolean=false Byte=7 Short=7 Int=7 Long=7 Float=7.0 Double=7.0 String=7");

  private static Object call(Class<?> type, Message message, String method, Object... name) throws Throwable {
    try {
      return (name.length == 0 ? type.getMethod(method) : type.getMethod(method, String.class)).invoke(message, name);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private static String row(Reader reader, List<String> types) throws Throwable {
    StringBuilder row = new StringBuilder();
    for (String type : types) {
      try {
        row.append(" " + type + "=" + reader.read(type));
      } catch (MessageFormatException notConvertible) {
        continue;
      }
    }
    return row.toString().strip();
  }

  private Reader property(Object value) throws Exception {
    Message sent = session.createMessage();
    sent.setObjectProperty("v", value);
    Message received = roundTrip(sent);
    return type -> call(Message.class, received, "get" + type + "Property", "v");
  }

  private List<Reader> bodies(Object value) throws Exception {
    MapMessage map = session.createMapMessage();
    map.setObject("v", value);
    MapMessage receivedMap = roundTrip(map);
    StreamMessage stream = session.createStreamMessage();
    stream.writeObject(value);
    StreamMessage receivedStream = roundTrip(stream);
    return List.of(
        type -> call(MapMessage.class, receivedMap, "get" + type, "v"),
        type -> {
          receivedStream.reset();
          return call(StreamMessage.class, receivedStream, "read" + type);
        });
  }

  @Test
  public void propertiesMapsAndStreamsFollowTheTable() throws Throwable {
    for (Map.Entry<Object, String> row : READABLE_AS.entrySet()) {
      assertEquals(row.getValue(), row(property(row.getKey()), PROPERTY_TYPES));
      for (Reader body : bodies(row.getKey())) {
        assertEquals(row.getValue(), row(body, PROPERTY_TYPES));
        assertEquals("", row(body, List.of("Char")));
      }
    }
  }

  @Test
  public void charsAndByteArraysAreForBodies() throws Throwable {
    for (Reader body : bodies('c')) {
      assertEquals("String=c", row(body, PROPERTY_TYPES));
      assertEquals('c', body.read("Char"));
    }
    for (Reader body : bodies(new byte[] {1})) {
      assertEquals("", row(body, PROPERTY_TYPES) + row(body, List.of("Char")));
    }
    assertThrows(MessageFormatException.class, () -> property('c'));
    assertThrows(MessageFormatException.class, () -> property(new byte[1]));
    assertThrows(MessageFormatException.class, () -> bodies(List.of()));
  }

  @Test
  public void nullConvertsAsValueOfDoes() throws Throwable {
    List<Reader> bodies = bodies(null);
    for (Reader reader : List.of(property(null), bodies.get(0), bodies.get(1))) {
      assertFalse((Boolean) reader.read("Boolean"));
      assertNull(reader.read("String"));
      for (String type : List.of("Byte", "Short", "Int", "Long")) {
        assertThrows(NumberFormatException.class, () -> reader.read(type));
      }
      for (String type : List.of("Float", "Double")) {
        assertThrows(NullPointerException.class, () -> reader.read(type));
      }
    }
    bodies.forEach(body -> assertThrows(NullPointerException.class, () -> body.read("Char")));
  }

  @Test
  public void extremeValuesKeepTheirTypeAndValue() throws Throwable {
    for (Object value :
        List.of(
            Byte.MIN_VALUE, Short.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Float.MIN_VALUE, Float.MAX_VALUE,
            Float.NaN, Float.NEGATIVE_INFINITY, Double.MIN_VALUE, Double.MAX_VALUE, Double.NaN,
            Double.POSITIVE_INFINITY, -0.0, "", " \r\n", "true")) {
      assertEquals(value, property(value).read("Object"));
      for (Reader body : bodies(value)) {
        assertEquals(value, body.read("Object"));
      }
    }
    for (Object value : List.of(Character.MIN_VALUE, Character.MAX_VALUE, '\ud800', "\0\uffff")) {
      for (Reader body : bodies(value)) {
        assertEquals(value, body.read("Object"));
      }
    }
  }
}
