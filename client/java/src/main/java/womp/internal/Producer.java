package womp.internal;

import java.security.SecureRandom;
import java.util.Base64;

/** A producer id and its next unused number. One sender owns it at a time. */
final class Producer {
  private static final SecureRandom RANDOM = new SecureRandom();

  private final String markup = "<producer-id>" + uniqueId() + "</producer-id><sequence>";
  long next = 1;

  /** Returns the headers that give a request this number. */
  String headers(long sequence) {
    return markup + sequence + "</sequence>";
  }

  private static String uniqueId() {
    byte[] id = new byte[15];
    RANDOM.nextBytes(id);
    return Base64.getUrlEncoder().encodeToString(id);
  }
}
