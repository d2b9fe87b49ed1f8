package womp.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;

/** Splits a stream into counted frames. A read that times out can be repeated. */
final class FrameReader {
  private static final int INITIAL_BYTES = 64 << 10;
  private static final int MAX_FRAME_BYTES = 2_000_000_000;

  private final InputStream in;
  private byte[] buffer = new byte[INITIAL_BYTES];
  private int start;
  private int end;

  FrameReader(InputStream in) {
    this.in = in;
  }

  Reply next() throws IOException {
    while (true) {
      while (start < end && buffer[start] >= 0 && buffer[start] <= ' ') {
        start++;
      }
      int at = start;
      long length = 0;
      for (; at < end && buffer[at] != '\n'; at++) {
        length = length * 10 + buffer[at] - '0';
        if (buffer[at] < '0' || buffer[at] > '9' || length > MAX_FRAME_BYTES) {
          throw wrongProtocol();
        }
      }
      if (at < end && length < end - at) {
        start = at + 1 + (int) length;
        return ReplyParser.parse(buffer, at + 1, start);
      }
      fill();
    }
  }

  /** An OpenWire server speaks first, and its greeting names ActiveMQ. */
  private ProtocolException wrongProtocol() {
    boolean openWire = new String(buffer, start, end - start, ISO_8859_1).contains("ActiveMQ");
    return new ProtocolException(
        "the server does not speak WOMP on this port"
            + (openWire ? ", but OpenWire; this client needs WOMP's own port, which is 9667 by default" : ""));
  }

  /** Reads more. The buffer grows with what arrives, not with what a length announces. */
  private void fill() throws IOException {
    int held = end - start;
    byte[] target = buffer;
    if (held == buffer.length) {
      target = new byte[(int) Math.min(2L * held, MAX_FRAME_BYTES + 16L)];
    } else if (held == 0 && buffer.length > 16 * INITIAL_BYTES) {
      target = new byte[INITIAL_BYTES];
    }
    if (start > 0 || target != buffer) {
      System.arraycopy(buffer, start, target, 0, held);
    }
    buffer = target;
    start = 0;
    end = held;
    int read = in.read(buffer, end, buffer.length - end);
    if (read < 0) {
      throw new EOFException("the server closed the connection");
    }
    end += read;
  }
}
