package womp.jms;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import javax.jms.DeliveryMode;
import javax.jms.InvalidSelectorException;
import javax.jms.Message;
import javax.jms.MessageConsumer;
import javax.jms.MessageFormatException;
import javax.jms.MessageNotWriteableException;
import javax.jms.Session;
import javax.jms.TextMessage;
import org.junit.Test;

/** 3.5, properties, and 3.8, selecting by them. */
public class PropertiesTest extends JmsFixture {
  @Test
  public void aNameMustBeAnIdentifier() throws Exception {
    Message message = session.createMessage();
    assertThrows(IllegalArgumentException.class, () -> message.setIntProperty(null, 1));
    assertThrows(IllegalArgumentException.class, () -> message.setIntProperty("", 1));
    for (String name : List.of("1st", "a b", "a+b", "NULL", "between", "JMSType")) {
      assertThrows(name, MessageFormatException.class, () -> message.setIntProperty(name, 1));
    }
    List<String> names = List.of("$a", "_b", "名前", "X-B3.TraceId", "a", "A", "priority");
    for (String name : names) {
      message.setIntProperty(name, 1);
    }
    assertEquals(names, list(roundTrip(message).getPropertyNames()).subList(0, names.size()));
  }

  @Test
  public void receivedPropertiesAreReadOnlyUntilCleared() throws Exception {
    TextMessage sent = session.createTextMessage("body");
    sent.setStringProperty("region", "NL");
    TextMessage received = roundTrip(sent);
    sent.setStringProperty("region", "BE");
    assertThrows(MessageNotWriteableException.class, () -> received.setIntProperty("n", 1));
    received.clearBody();
    assertEquals("NL", received.getStringProperty("region"));
    received.setText("another");
    received.clearProperties();
    assertFalse(received.propertyExists("region"));
    received.setIntProperty("n", 1);
    assertEquals("another", received.getText());
    assertEquals(1, roundTrip(received).getIntProperty("n"));
  }

  @Test
  public void aGroupKeepsItsPropertiesAndFlowsWithoutAcknowledgement() throws Exception {
    List<?> supported = list(connection.getMetaData().getJMSXPropertyNames());
    assertTrue(supported.containsAll(List.of("JMSXGroupID", "JMSXGroupSeq")));
    for (int mode : List.of(Session.AUTO_ACKNOWLEDGE, Session.CLIENT_ACKNOWLEDGE, Session.SESSION_TRANSACTED)) {
      WompQueue own = new WompQueue(queue.getQueueName() + "." + mode);
      MessageConsumer consumer = session(mode).createConsumer(own);
      for (int part = 1; part <= 3; part++) {
        Message message = session.createMessage();
        message.setStringProperty("JMSXGroupID", "order 7");
        message.setIntProperty("JMSXGroupSeq", part);
        producer.send(own, message);
      }
      for (int part = 1; part <= 3; part++) {
        Message message = consumer.receiveNoWait();
        assertEquals("order 7", message.getStringProperty("JMSXGroupID"));
        assertEquals(part, message.getObjectProperty("JMSXGroupSeq"));
      }
    }
  }

  @Test
  public void selectorsSeeTheHeadersThatTheDriverShows() throws Exception {
    Message message = session.createMessage();
    message.setJMSReplyTo(new WompTopic("answers"));
    message.setIntProperty("n", 0);
    producer.setTimeToLive(3_600_000);
    producer.send(queue, message);
    for (String invalid : List.of("TRUE = 0", "FALSE = 0", "n = '\f'")) {
      assertThrows(InvalidSelectorException.class, () -> session.createConsumer(queue, invalid));
    }
    assertFalse(session.createBrowser(queue, "n NOT IN ('a')").getEnumeration().hasMoreElements());
    String selector =
        "JMSExpiration = %d AND JMSDestination = '%s' AND JMSReplyTo\f=\f'%s' AND NOT JMSRedelivered"
            .formatted(message.getJMSExpiration(), queue, message.getJMSReplyTo());
    assertEquals(0, session.createConsumer(queue, selector).receiveNoWait().getIntProperty("n"));
  }

  @Test
  public void selectorsSeePropertiesWithTheirTypesAndHeaders() throws Exception {
    Message message = session.createMessage();
    message.setJMSType("car");
    message.setJMSCorrelationID("c1");
    message.setStringProperty("color", "it's blue");
    message.setStringProperty("digits", "2");
    message.setStringProperty("code", "_a");
    message.setLongProperty("weight", 3000);
    message.setFloatProperty("rate", 1.1f);
    message.setDoubleProperty("huge", Double.MAX_VALUE);
    message.setBooleanProperty("used", true);
    producer.send(queue, message, DeliveryMode.NON_PERSISTENT, 6, 0);
    List<String> matching =
        List.of(
            "", "JMSType = 'car' AND color = 'it''s blue' AND weight > 2500", "JMSPriority BETWEEN 5 AND 6",
            "JMSDeliveryMode = 'NON_PERSISTENT'", "JMSCorrelationID IN ('c1', 'c2')",
            "JMSMessageID = '" + message.getJMSMessageID() + "'", "JMSMessageID LIKE 'ID:%'",
            "JMSTimestamp = " + message.getJMSTimestamp(), "code LIKE '\\_%' ESCAPE '\\'", "absent IS NULL",
            "used", "used = TRUE", "weight / 2 + -1 = 1499", "weight = 3.0E3", "rate = 1.1f", "rate > 1.0",
            "huge = 1.7976931348623157E308", "weight > -9223372036854775808", "absent = 1 OR TRUE", "NOT (digits = 2)");
    List<String> others =
        List.of("digits > 1", "digits = 2", "weight = '3000'", "absent = 1", "NOT (absent = 1)", "Color = 'it''s blue'",
            "JMSDeliveryMode = 'PERSISTENT'", "JMSType IS NULL", "absent NOT IN ('a')", "absent NOT LIKE 'a'",
            "1 = 'a'");
    List<String> matched = new ArrayList<>();
    for (List<String> selectors : List.of(matching, others)) {
      for (String selector : selectors) {
        if (session.createBrowser(queue, selector).getEnumeration().hasMoreElements()) {
          matched.add(selector);
        }
      }
    }
    assertEquals(matching, matched);
  }

  @Test
  public void aSelectorLeavesTheRestOnTheQueue() throws Exception {
    for (int n = 1; n <= 4; n++) {
      Message message = session.createTextMessage("m" + n);
      message.setIntProperty("n", n);
      producer.send(queue, message);
    }
    MessageConsumer even = session.createConsumer(queue, "n = 2 OR n = 4");
    assertEquals("n = 2 OR n = 4", even.getMessageSelector());
    assertEquals(List.of("m2", "m4"), drain(even));
    assertEquals(List.of("m1", "m3"), drain(queue));
  }

  @Test
  public void aBadSelectorIsRefusedWhenItIsGiven() {
    List<String> accepted = new ArrayList<>();
    for (String selector :
        List.of(
            "a =", "1a = 1", "%a = 1", "NULL = ZERO", "TRUE > 0", "FALSE > 0", "NOT > 0", "AND > 0", "OR > 0",
            "BETWEEN > 0", "LIKE > 0", "IN > 0", "IS > 0", "ESCAPE > 0", "'a", "1", "'a'", "1 + 1", "a IN ()",
            "a IN (1)", "a LIKE 1", "a LIKE b", "a LIKE 'x' ESCAPE 'ab'", "a > 'x'", "a BETWEEN 'x' AND 'y'", "a == 1",
            "a != 1", "a = NULL", "1 AND TRUE", "'a' + 1 = 2", "NOT 1", "1 IS NULL", "a = 9223372036854775808",
            "'a' IN ('a')", "'a' LIKE 'a'", "a = \"x\"", "(a = 1", "a\0 = 1")) {
      try {
        session.createConsumer(topic, selector).close();
        accepted.add(selector);
      } catch (InvalidSelectorException expected) {
        assertThrows(InvalidSelectorException.class, () -> session.createBrowser(queue, selector));
      } catch (Exception e) {
        throw new AssertionError(selector, e);
      }
    }
    assertEquals(List.of(), accepted);
  }
}
