package womp.internal;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import womp.WompException;

/** Sends ACK, NACK and TOUCH, each on the connection that the delivery came on. */
public final class Settlement {
  private static final int MAX_REASON_CHARS = 500;

  private Settlement() {}

  /** Describes a handler's failure, as a NACK's reason can carry it. */
  public static String reason(Throwable failure) {
    return failure
        .toString()
        .codePoints()
        .limit(MAX_REASON_CHARS)
        .mapToObj(Character::toString)
        .map(character -> Xml.carries(character) ? character : "?")
        .collect(Collectors.joining());
  }

  /** Adds a request about one delivery, whose outcome is not waited for. The caller flushes. */
  public static void post(Request request, Reply delivery) {
    delivery.connection.addQuiet(request.header("ack-id", delivery.ackId));
  }

  /** Requeues a delivery that the application never saw. It does not block. */
  public static void requeueUnseen(Reply delivery) {
    post(new Request("NACK").flag("unseen", true), delivery);
    delivery.connection.flushSoon();
  }

  /** Runs a request about one delivery, and throws its failure. */
  public static void settleOne(Channel channel, Request request, Reply delivery) throws WompException {
    Connection connection = delivery.connection;
    Reply reply =
        channel.await(connection, connection.add(request.header("ack-id", delivery.ackId)), channel.deadline());
    if (!reply.is(WompException.CONNECTION_LOST)) {
      reply.check();
    } else if (!delivery.nonDurable) {
      throw lost(reply);
    }
  }

  /**
   * Runs a request about several deliveries. A stale delivery, such as one whose queue was purged,
   * needs no settling, and does not keep the others from being settled.
   */
  public static void settleAll(Channel channel, Request request, List<Reply> deliveries)
      throws WompException {
    Map<Connection, List<Reply>> byConnection = new LinkedHashMap<>();
    deliveries.forEach(one -> byConnection.computeIfAbsent(one.connection, l -> new ArrayList<>()).add(one));
    WompException failure = null;
    for (List<Reply> together : byConnection.values()) {
      Reply reply = run(channel, request, together);
      if (!reply.is(WompException.CONNECTION_LOST)) {
        failure = reply.failed() ? reply.exception() : failure;
      } else if (!together.stream().allMatch(delivery -> delivery.nonDurable)) {
        failure = lost(reply);
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private static Reply run(Channel channel, Request request, List<Reply> deliveries) {
    Connection connection = deliveries.get(0).connection;
    Request whole = request.copy();
    deliveries.forEach(delivery -> whole.header("ack-id", delivery.ackId));
    CompletableFuture<Reply> answer = connection.add(whole);
    Reply reply = channel.await(connection, answer, channel.deadline());
    if (!reply.is("stale-ack") && !reply.is("too-large")) {
      return reply;
    } else if (deliveries.size() == 1) {
      return reply.is("stale-ack") ? new Reply() : reply;
    }
    int half = deliveries.size() / 2;
    Reply first = run(channel, request, deliveries.subList(0, half));
    Reply second = run(channel, request, deliveries.subList(half, deliveries.size()));
    return first.failed() ? first : second;
  }

  private static WompException lost(Reply reply) {
    return new WompException(reply.errorCode, reply.errorText + "; the message may come again");
  }
}
