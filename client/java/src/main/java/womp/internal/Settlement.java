package womp.internal;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import womp.WompException;

/** ACK, NACK and TOUCH, each on the link that its delivery came on. */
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
    delivery.link.addQuiet(request.header("ack-id", delivery.ackId));
  }

  /** Gives back a delivery that the application never saw. It does not block. */
  public static void returnUnseen(Reply delivery) {
    post(new Request("NACK").flag("unseen", true), delivery);
    delivery.link.flushSoon();
  }

  /** Runs a request about one delivery, and throws its failure. */
  public static void one(Channel channel, Request request, Reply delivery) throws WompException {
    Link link = delivery.link;
    Reply reply =
        channel.await(link, link.add(request.header("ack-id", delivery.ackId)), channel.deadline());
    if (!reply.is(WompException.CONNECTION_LOST)) {
      reply.check();
    } else if (!delivery.fleeting) {
      throw lost(reply);
    }
  }

  /**
   * Runs a request about several deliveries. One that has gone stale, as when its queue was purged,
   * needs no settling and does not keep the others from it.
   */
  public static void all(Channel channel, Request request, List<Reply> deliveries)
      throws WompException {
    Map<Link, List<Reply>> byLink = new LinkedHashMap<>();
    deliveries.forEach(one -> byLink.computeIfAbsent(one.link, l -> new ArrayList<>()).add(one));
    WompException failure = null;
    for (List<Reply> together : byLink.values()) {
      Reply reply = run(channel, request, together);
      if (!reply.is(WompException.CONNECTION_LOST)) {
        failure = reply.failed() ? reply.exception() : failure;
      } else if (!together.stream().allMatch(delivery -> delivery.fleeting)) {
        failure = lost(reply);
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private static Reply run(Channel channel, Request request, List<Reply> deliveries) {
    Link link = deliveries.get(0).link;
    Request whole = request.copy();
    deliveries.forEach(delivery -> whole.header("ack-id", delivery.ackId));
    CompletableFuture<Reply> answer = link.add(whole);
    Reply reply = channel.await(link, answer, channel.deadline());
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
