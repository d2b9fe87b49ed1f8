package womp.jms;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.Destination;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.Message;
import jakarta.jms.MessageFormatException;
import jakarta.jms.MessageFormatRuntimeException;
import java.io.File;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** getBody and receiveBody. */
public class BodyTest extends ContextFixture {
  @Test
  public void eachKindOfBodyIsSentAndReceivedAsOneObject() {
    LocalDate day = LocalDate.of(2024, 2, 29);
    context.createProducer().send(queue, "pears").send(queue, new byte[] {0, -1}).send(queue, Map.of("n", 2)).send(queue, day);
    JMSConsumer consumer = context.createConsumer(queue);
    assertEquals("pears", consumer.receiveBody(String.class));
    assertArrayEquals(new byte[] {0, -1}, consumer.receiveBody(byte[].class));
    assertEquals(Map.of("n", 2), consumer.receiveBody(Map.class));
    assertEquals(day, consumer.receiveBodyNoWait(LocalDate.class));
    assertNull(consumer.receiveBodyNoWait(String.class));
  }

  @Test
  public void aBodyOfAnotherTypeIsRefusedAndAnAbsentBodyIsNull() throws Exception {
    Message text = context.createTextMessage("pears");
    assertFalse(text.isBodyAssignableTo(Integer.class));
    assertThrows(MessageFormatException.class, () -> text.getBody(Integer.class));
    assertFalse(context.createStreamMessage().isBodyAssignableTo(Object.class));
    for (Message empty :
        List.of(
            context.createMessage(),
            context.createTextMessage(),
            context.createBytesMessage(),
            context.createMapMessage(),
            context.createObjectMessage())) {
      assertTrue(empty.isBodyAssignableTo(Integer.class));
      assertNull(empty.getBody(Integer.class));
    }
  }

  @Test
  public void askingAboutABytesMessageLeavesItWritableAndGetBodyResetsIt() throws Exception {
    BytesMessage bytes = context.createBytesMessage();
    bytes.writeByte((byte) 1);
    assertTrue(bytes.isBodyAssignableTo(byte[].class));
    bytes.writeByte((byte) 2);
    assertArrayEquals(new byte[] {1, 2}, bytes.getBody(byte[].class));
    assertEquals(1, bytes.readByte());
  }

  @Test
  public void anObjectOfAClassThatIsNotAllowedIsNotABody() throws Exception {
    Message received = roundTrip(context.createObjectMessage(new File("orders")));
    assertFalse(received.isBodyAssignableTo(File.class));
    assertThrows(MessageFormatException.class, () -> received.getBody(File.class));
  }

  @Test
  public void aRefusedBodyComesNextAndIsNotMarkedAsRedelivered() throws Exception {
    for (Destination destination : List.of(queue, topic)) {
      JMSConsumer consumer = context.createConsumer(destination);
      send(destination, "first", "second");
      assertThrows(MessageFormatRuntimeException.class, () -> consumer.receiveBody(byte[].class));
      assertEquals(List.of("first", "second"), drain(consumer));
    }
  }

  @Test
  public void aRefusedBodyCountsAsDeliveredWhereTheApplicationAcknowledges() throws Exception {
    send(queue, "first", "second");
    JMSContext manual = context(JMSContext.CLIENT_ACKNOWLEDGE);
    JMSConsumer consumer = manual.createConsumer(queue);
    assertThrows(MessageFormatRuntimeException.class, () -> consumer.receiveBody(byte[].class));
    assertEquals("second", consumer.receiveBody(String.class));
    manual.recover();
    assertEquals(List.of("first*", "second*"), drain(consumer));
  }

  @Test
  public void anUnexpectedFailureOfReceiveBodyLeavesTheMessageForTheNextReceive() throws Exception {
    send(queue, "pears");
    JMSConsumer consumer = context.createConsumer(queue);
    assertThrows(NullPointerException.class, () -> consumer.receiveBody(null));
    assertEquals(List.of("pears"), drain(consumer));
  }
}
