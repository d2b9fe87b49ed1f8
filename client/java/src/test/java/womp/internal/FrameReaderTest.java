package womp.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.Map;
import java.util.Random;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.Test;
import org.w3c.dom.Document;

public class FrameReaderTest {
  private static final String[] PIECES = {
    "a", " ", "\n", "梨", "🍐", "&lt;", "&gt;", "&amp;", "&quot;", "&apos;", "&#13;", "&#x1F350;", "'", "\"", "/",
    "<![CDATA[<b>&amp;]]]>", "<![CDATA[]]>"
  };
  private static final String DELIVERY =
      "<message><headers><future a='>'><b/>c</future><x-header type='int' id=\"n\">7</x-header>"
          + "<x-header id='u' type='uuid'>x</x-header><priority>9</priority></headers><body>%s</body></message>\n";

  private static byte[] counted(String xml) {
    return (xml.getBytes(UTF_8).length + "\n" + xml).getBytes(UTF_8);
  }

  private static InputStream inSmallReads(byte[] bytes, Random random) {
    return new ByteArrayInputStream(bytes) {
      @Override
      public synchronized int read(byte[] buffer, int offset, int length) {
        return super.read(buffer, offset, Math.min(length, 1 + random.nextInt(9)));
      }
    };
  }

  @Test
  public void textIsReadAsTheJdksParserReadsIt() throws Exception {
    Random random = new Random(1);
    DocumentBuilder jdk = DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder();
    for (int round = 0; round < 500; round++) {
      StringBuilder body = new StringBuilder();
      random.ints(random.nextInt(12), 0, PIECES.length).forEach(piece -> body.append(PIECES[piece]));
      String xml = DELIVERY.formatted(body);
      FrameReader frames = new FrameReader(inSmallReads(counted(xml), random));
      Reply reply = frames.next();
      Document expected = jdk.parse(new ByteArrayInputStream(xml.getBytes(UTF_8)));
      assertEquals(xml, expected.getElementsByTagName("body").item(0).getTextContent(), reply.text);
      assertEquals(Map.of("n", 7, "u", "x"), reply.xHeaders);
      assertEquals(9, reply.priority);
      assertThrows(EOFException.class, frames::next);
    }
  }

  @Test
  public void aFrameCutShortAnywhereIsAProtocolError() {
    String xml = DELIVERY.formatted("a&amp;<![CDATA[b]]>").strip();
    for (int length = 1; length < xml.length(); length++) {
      FrameReader frames = new FrameReader(new ByteArrayInputStream(counted(xml.substring(0, length))));
      assertThrows(xml.substring(0, length), ProtocolException.class, frames::next);
    }
  }

  @Test
  public void anotherProtocolIsNamedAsSuch() {
    FrameReader frames = new FrameReader(new ByteArrayInputStream("HTTP/1.1 400 Bad Request\r\n".getBytes(UTF_8)));
    assertTrue(assertThrows(ProtocolException.class, frames::next).getMessage().contains("does not speak WOMP"));
  }
}
