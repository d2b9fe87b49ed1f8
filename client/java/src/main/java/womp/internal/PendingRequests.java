package womp.internal;

import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import womp.WompException;

/** Pairs the answers that come to a channel's own reply queue with the requests that wait. */
final class PendingRequests {
  private final Channel channel;
  private final Map<String, CompletableFuture<Reply>> waiting = new ConcurrentHashMap<>();

  PendingRequests(Channel channel) {
    this.channel = channel;
  }

  /**
   * Sends a PUT and waits for the answer. The PUT is never resent, because the reply queue is
   * deleted when the connection is lost.
   */
  Reply send(Request put, String correlationId, Deadline deadline)
      throws WompException, InterruptedException {
    String id = correlationId == null ? UUID.randomUUID().toString() : correlationId.strip();
    put.header("correlation-id", id).header("reply-to", "auto");
    Connection connection = channel.awaitConnection(deadline);
    CompletableFuture<Reply> answer = new CompletableFuture<>();
    CompletableFuture<Reply> earlier = waiting.putIfAbsent(id, answer);
    if (earlier != null) {
      throw new IllegalStateException("a request with the correlation id " + id + " is waiting");
    }
    List<String> ids = new CopyOnWriteArrayList<>(List.of(id));
    Consumer<Reply> confirm =
        confirmation -> {
          if (confirmation.failed()) {
            answer.complete(confirmation);
            return;
          }
          // Many JMS responders answer with the message's id, whatever its correlation id.
          for (String alias : List.of(confirmation.messageId, "ID:" + confirmation.messageId)) {
            ids.add(alias);
            waiting.put(alias, answer);
          }
          answer.thenRun(() -> ids.forEach(key -> waiting.remove(key, answer)));
        };
    try {
      boolean added = connection.add(put, "", confirm);
      if (!added) {
        throw connection.lost().exception();
      }
      connection.flush();
      deadline.awaitInterruptibly(answer);
    } finally {
      answer.complete(Reply.error(WompException.TIMEOUT, "nobody answered the request in time"));
      waiting.remove(id, answer);
    }
    return answer.join().check();
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  void answered(Reply answer) {
    CompletableFuture<Reply> request =
        answer.correlationId == null ? null : waiting.get(answer.correlationId);
    if (request != null) {
      request.complete(answer);
    }
  }

  void fail(Reply reason) {
    waiting.values().forEach(request -> request.complete(reason));
  }
}
