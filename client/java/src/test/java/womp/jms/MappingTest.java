package womp.jms;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import javax.jms.MapMessage;
import javax.jms.Message;
import javax.jms.StreamMessage;
import javax.jms.TextMessage;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import womp.Client;
import womp.testing.Await;

/** Checks spec/jms.md against the driver, with the plain client at the other end. */
public class MappingTest extends JmsFixture {
  private static final String MAP = "application/vnd.womp.map+xml";
  private static final String STREAM = "application/vnd.womp.stream+xml";

  private Client client;
  private String spec;

  @Before
  public void connectAPlainClient() throws Exception {
    client = Client.connect(factory.getServers());
    spec = Files.readString(Path.of("../../spec/jms.md"));
  }

  @After
  public void closeIt() {
    client.close();
  }

  private String example(String root) {
    Pattern block = Pattern.compile("(?ms)^<" + root + ">.*?</" + root + ">");
    return block.matcher(spec).results().findFirst().orElseThrow().group();
  }

  private womp.Message onTheWire(Message message) throws Exception {
    producer.send(queue, message);
    return client.get(queue.toString(), Await.TIMEOUT).orElseThrow().message();
  }

  private Message inJms(String contentType, String body) throws Exception {
    client.send(queue.toString(), womp.Message.ofText(body).contentType(contentType).build());
    return next(session.createConsumer(queue));
  }

  @Test
  public void theExampleOfAMapIsReadAndWritten() throws Exception {
    String file = "\uFEFF<?xml version='1.0'?>\r\n" + example("map");
    MapMessage map = (MapMessage) inJms("Application/Vnd.Womp.Map+XML; charset=UTF-8", file);
    assertEquals(List.of("item", "crates", "seal", "note"), list(map.getMapNames()));
    assertEquals(List.of("pears & plums", 2), List.of(map.getObject("item"), map.getObject("crates")));
    assertArrayEquals(new byte[] {0, -1}, map.getBytes("seal"));
    assertEquals(example("map").replaceAll("\n *", ""), onTheWire(map).text());
  }

  @Test
  public void theExampleOfAStreamIsReadAndWritten() throws Exception {
    StreamMessage in = (StreamMessage) inJms(STREAM, example("stream"));
    for (Object value : List.of(true, 1e-5, 'é', "a\0b")) {
      assertEquals(value, in.readObject());
    }
    assertEquals(example("stream").replaceAll("\n *", ""), onTheWire(in).text());
  }

  @Test
  public void mapsAndListsWithinAMapAreReadAndWritten() throws Exception {
    String xml =
        "<map><value name=\"crate\" type=\"map\"><value name=\"sizes\" type=\"list\">"
            + "<value type=\"int\">1</value><value type=\"string\">large</value></value></value></map>";
    MapMessage map = (MapMessage) inJms(MAP, xml);
    assertEquals(Map.of("sizes", List.of(1, "large")), map.getObject("crate"));
    assertEquals(xml, onTheWire(map).text());
  }

  @Test
  public void theIdAndTimestampThatASenderSetAreShown() throws Exception {
    client.send(
        queue.toString(),
        womp.Message.ofText("m").header("JMSMessageID", "ID:host-1:1:1:1:7").header("JMSTimestamp", 5L).header("JMSExpiration", 6L).build());
    Message got = next(session.createConsumer(queue));
    assertEquals(List.of("ID:host-1:1:1:1:7", 5L, 0L), List.of(got.getJMSMessageID(), got.getJMSTimestamp(), got.getJMSExpiration()));
    assertEquals(List.of("JMSXDeliveryCount"), list(got.getPropertyNames()));
  }

  @Test
  public void eachKindHasTheContentTypeOfItsRow() throws Exception {
    Map<String, Message> rows =
        Map.of(
            "the same, with null for its text", session.createTextMessage(),
            "`MapMessage`", session.createMapMessage(),
            "`StreamMessage`", session.createStreamMessage(),
            "`ObjectMessage`", session.createObjectMessage(),
            "`Message`", session.createMessage());
    for (Map.Entry<String, Message> row : rows.entrySet()) {
      String start = "| " + row.getKey() + " | `" + onTheWire(row.getValue()).contentType().orElseThrow() + "` |";
      assertTrue(start, spec.contains(start));
    }
  }

  @Test
  public void headersTravelAsTheTableSays() throws Exception {
    Message message = session.createTextMessage("m");
    message.setJMSType("order");
    message.setJMSCorrelationIDAsBytes(new byte[] {0, -1});
    message.setStringProperty("JMSXGroupID", "g");
    message.setShortProperty("floor", (short) 7);
    womp.Message plain = onTheWire(message);
    assertEquals(message.getJMSMessageID(), "ID:" + plain.id().orElseThrow());
    assertEquals(Map.of("JMSType", "order", "floor", (short) 7), plain.headers());
    assertEquals(Optional.of("bytes:00ff"), plain.correlationId());
    assertEquals(Optional.of("g"), plain.group());
    assertEquals(Optional.empty(), plain.contentType());
  }

  @Test
  public void aBodyThatDoesNotFitItsTypeArrivesUnchanged() throws Exception {
    for (String body :
        List.of(
            "not XML", "<stream/>", "<map><value type='int'>1</value></map>",
            "<map><value name='n' type='int'>one</value></map>", "<map><value name='n' type='char'>65536</value></map>",
            "<!DOCTYPE map [<!ENTITY e 'x'>]><map><value name='n'>&e;</value></map>")) {
      TextMessage text = (TextMessage) inJms(MAP, body);
      assertEquals(body, text.getText());
      assertEquals(MAP, text.getStringProperty("JMS_WOMP_ContentType"));
    }
  }
}
