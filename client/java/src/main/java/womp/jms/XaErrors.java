package womp.jms;

import javax.transaction.xa.XAException;
import womp.WompException;
import womp.internal.Reply;
import womp.internal.XaBranch;

/** Gives each failure the error code that XA names for it. */
final class XaErrors {
  private XaErrors() {}

  static Reply check(Reply reply) throws XAException {
    if (reply.failed()) {
      throw of(codeOf(reply), reply.exception());
    }
    return reply;
  }

  private static int codeOf(Reply reply) {
    return switch (reply.state == null ? "" : reply.state) {
      case XaBranch.ROLLED_BACK -> XAException.XA_RBROLLBACK;
      case "heuristic-commit" -> XAException.XA_HEURCOM;
      case "heuristic-rollback" -> XAException.XA_HEURRB;
      default -> codeOf(reply.exception().code());
    };
  }

  private static int codeOf(String code) {
    return switch (code) {
      case "not-found" -> XAException.XAER_NOTA;
      case "in-use", "out-of-sequence" -> XAException.XAER_PROTO;
      case "bad-header" -> XAException.XAER_INVAL;
      case WompException.CONNECTION_LOST, WompException.TIMEOUT, WompException.CLOSED, "unauthenticated" ->
          XAException.XAER_RMFAIL;
      default -> XAException.XAER_RMERR;
    };
  }

  static XAException of(int code, WompException cause) {
    XAException failure = of(code, cause.getMessage());
    failure.initCause(cause);
    return failure;
  }

  static XAException of(int code, String text) {
    XAException failure = new XAException(text);
    failure.errorCode = code;
    return failure;
  }
}
