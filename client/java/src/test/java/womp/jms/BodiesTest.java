package womp.jms;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.Serializable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.jms.BytesMessage;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.MessageEOFException;
import javax.jms.MessageFormatException;
import javax.jms.MessageNotReadableException;
import javax.jms.MessageNotWriteableException;
import javax.jms.ObjectMessage;
import javax.jms.Session;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import org.junit.Test;

/** 3.9 to 3.12: the five bodies, and messages of another provider. */
public class BodiesTest extends JmsFixture {
  record Order(String item) implements Serializable {}

  @Test
  public void anEmptyMessageKeepsItsKind() throws Exception {
    for (Message sent :
        List.of(
            session.createMessage(), session.createTextMessage(), session.createBytesMessage(),
            session.createMapMessage(), session.createStreamMessage(), session.createObjectMessage())) {
      assertEquals(sent.getClass(), roundTrip(sent).getClass());
    }
    assertNull(roundTrip(session.createObjectMessage()).getObject());
  }

  @Test
  public void anyTextSurvives() throws Exception {
    for (String text : Arrays.asList(null, "", " ", "梨🍐\r\n", "<a>]]></a>", "\0\uffff")) {
      assertEquals(text, roundTrip(session.createTextMessage(text)).getText());
    }
    assertThrows(MessageFormatException.class, () -> send(queue, "half \ud83c"));
  }

  @Test
  public void aForwardedMessageKeepsItsKindWhenItsBodyChanges() throws Exception {
    TextMessage received = roundTrip(session.createTextMessage("\0"));
    received.clearBody();
    received.setText("plain");
    assertEquals("plain", roundTrip(received).getText());
  }

  @Test
  public void aContentTypeDoesNotChangeTheKind() throws Exception {
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] {0, 'a'});
    for (Message sent : List.of(bytes, session.createTextMessage("\0a"), session.createTextMessage("a"))) {
      sent.setStringProperty("JMS_WOMP_ContentType", "text/csv");
      assertEquals(sent.getClass(), roundTrip(sent).getClass());
    }
  }

  @Test
  public void aReceivedBodyIsReadOnlyUntilCleared() throws Exception {
    TextMessage text = roundTrip(session.createTextMessage("m"));
    BytesMessage bytes = roundTrip(session.createBytesMessage());
    MapMessage map = roundTrip(session.createMapMessage());
    StreamMessage stream = roundTrip(session.createStreamMessage());
    ObjectMessage object = roundTrip(session.createObjectMessage("m"));
    Map<Message, Action> writes =
        Map.of(
            text, () -> text.setText("x"),
            bytes, () -> bytes.writeInt(1),
            map, () -> map.setInt("n", 1),
            stream, () -> stream.writeInt(1),
            object, () -> object.setObject("x"));
    for (Map.Entry<Message, Action> write : writes.entrySet()) {
      assertThrows(MessageNotWriteableException.class, write.getValue()::run);
      write.getKey().clearBody();
    }
    assertNull(text.getText());
    assertNull(object.getObject());
    for (Action write : writes.values()) {
      write.run();
    }
    assertThrows(MessageNotReadableException.class, bytes::readInt);
    assertThrows(MessageNotReadableException.class, bytes::getBodyLength);
    assertThrows(MessageNotReadableException.class, stream::readInt);
  }

  @Test
  public void bytesAreWrittenAsDataOutputWritesThem() throws Exception {
    BytesMessage sent = session.createBytesMessage();
    for (Object value : List.of(true, (byte) -2, (short) -3, 'é', 5, 6L, 7f, 8d, "梨\0", new byte[] {9})) {
      sent.writeObject(value);
    }
    assertThrows(NullPointerException.class, () -> sent.writeObject(null));
    assertThrows(MessageFormatException.class, () -> sent.writeObject(BigDecimal.ONE));
    ByteArrayOutputStream expected = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(expected);
    out.write(new byte[] {1, -2, -1, -3});
    out.writeChar('é');
    out.writeInt(5);
    out.writeLong(6);
    out.writeFloat(7);
    out.writeDouble(8);
    out.writeUTF("梨\0");
    out.write(9);
    BytesMessage in = roundTrip(sent);
    byte[] whole = new byte[(int) in.getBodyLength()];
    assertEquals(whole.length, in.readBytes(whole));
    assertArrayEquals(expected.toByteArray(), whole);
    assertEquals(-1, in.readBytes(whole));
    in.reset();
    assertEquals(
        List.of(true, 254, 65533, 'é', 5, 6L, 7f, 8d, "梨\0"),
        List.of(
            in.readBoolean(), in.readUnsignedByte(), in.readUnsignedShort(), in.readChar(), in.readInt(),
            in.readLong(), in.readFloat(), in.readDouble(), in.readUTF()));
    assertThrows(MessageEOFException.class, in::readShort);
    assertThrows(IndexOutOfBoundsException.class, () -> in.readBytes(new byte[1], 2));
    assertEquals(9, in.readByte());
  }

  @Test
  public void aSentMessageCanBeChangedAndSentAgain() throws Exception {
    BytesMessage message = session.createBytesMessage();
    message.writeByte((byte) 1);
    BytesMessage first = roundTrip(message);
    message.writeByte((byte) 2);
    assertEquals(2, roundTrip(message).getBodyLength());
    assertEquals(1, first.readByte());
    assertEquals(1, roundTrip(first).getBodyLength());
  }

  @Test
  public void aStreamRereadsAfterAFailedConversion() throws Exception {
    StreamMessage sent = session.createStreamMessage();
    sent.writeString("pear");
    sent.writeLong(1);
    StreamMessage in = roundTrip(sent);
    assertThrows(NumberFormatException.class, in::readInt);
    assertEquals("pear", in.readString());
    assertThrows(MessageFormatException.class, in::readInt);
    assertThrows(MessageFormatException.class, () -> in.readBytes(new byte[8]));
    assertEquals(1, in.readLong());
    assertThrows(MessageEOFException.class, in::readObject);
  }

  @Test
  public void aStreamsByteArraysAreReadInParts() throws Exception {
    StreamMessage sent = session.createStreamMessage();
    sent.writeBytes(new byte[] {0, 1, 2, 3, 4}, 1, 3);
    sent.writeBytes(new byte[] {5, 6});
    sent.writeBytes(new byte[0]);
    sent.writeObject(null);
    sent.writeInt(7);
    StreamMessage in = roundTrip(sent);
    byte[] two = new byte[2];
    assertEquals(2, in.readBytes(two));
    assertThrows(MessageFormatException.class, in::readObject);
    assertEquals(1, in.readBytes(two));
    assertEquals(3, two[0]);
    for (int count : new int[] {2, -1, 0, -1}) {
      assertEquals(count, in.readBytes(two));
    }
    assertEquals(7, in.readInt());
  }

  @Test
  public void aMapHoldsCopiesUnderAnyName() throws Exception {
    MapMessage sent = session.createMapMessage();
    byte[] bytes = {1, 2};
    sent.setBytes("a \"b\"\n", bytes);
    sent.setString("nothing", null);
    bytes[0] = 9;
    assertThrows(IllegalArgumentException.class, () -> sent.setInt("", 1));
    MapMessage in = roundTrip(sent);
    assertEquals(List.of("a \"b\"\n", "nothing"), list(in.getMapNames()));
    assertArrayEquals(new byte[] {1, 2}, in.getBytes("a \"b\"\n"));
    assertTrue(in.itemExists("nothing"));
    assertFalse(in.itemExists("absent"));
  }

  @Test
  public void anObjectIsASnapshot() throws Exception {
    HashMap<String, Object> order = new HashMap<>(Map.of("due", LocalDate.EPOCH, "sum", BigDecimal.TEN, "to", queue));
    ObjectMessage message = session.createObjectMessage(order);
    Map<String, Object> before = Map.copyOf(order);
    order.clear();
    assertEquals(before, roundTrip(message).getObject());
    assertThrows(MessageFormatException.class, () -> message.setObject(new ArrayList<>(List.of(new Object()))));
  }

  @Test
  public void onlyAllowedClassesAreDeserialised() throws Exception {
    ArrayList<Order> orders = new ArrayList<>(List.of(new Order("pears")));
    ObjectMessage refused = roundTrip(session.createObjectMessage(orders));
    String reason = assertThrows(MessageFormatException.class, refused::getObject).getMessage();
    assertTrue(reason, reason.contains(Order.class.getName()) && reason.contains("allowedClasses"));
    producer.send(queue, refused);
    factory.setAllowedClasses("com.example.**, womp.jms.*");
    Session trusting = session(started(factory), Session.AUTO_ACKNOWLEDGE);
    assertEquals(orders, ((ObjectMessage) next(trusting.createConsumer(queue))).getObject());
  }

  /** Hides a message behind its interface, as another provider's class would. */
  private static <T extends Message> T foreign(Class<T> kind, T message) {
    return kind.cast(
        Proxy.newProxyInstance(
            kind.getClassLoader(),
            new Class<?>[] {kind},
            (proxy, method, arguments) -> {
              try {
                return method.invoke(message, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }

  @Test
  public void anotherProvidersMessagesCanBeSent() throws Exception {
    BytesMessage bytes = foreign(BytesMessage.class, session.createBytesMessage());
    bytes.writeInt(1);
    bytes.setShortProperty("n", (short) 2);
    assertEquals(1, roundTrip(bytes).readInt());
    assertEquals((short) 2, roundTrip(bytes).getObjectProperty("n"));
    assertEquals(queue, bytes.getJMSDestination());
    StreamMessage stream = foreign(StreamMessage.class, session.createStreamMessage());
    stream.writeChar('c');
    assertEquals('c', roundTrip(stream).readChar());
    MapMessage map = foreign(MapMessage.class, session.createMapMessage());
    map.setLong("n", 3);
    assertEquals(3L, roundTrip(map).getObject("n"));
    assertEquals("o", roundTrip(foreign(ObjectMessage.class, session.createObjectMessage("o"))).getObject());
    assertEquals("t", roundTrip(foreign(TextMessage.class, session.createTextMessage("t"))).getText());
  }
}
