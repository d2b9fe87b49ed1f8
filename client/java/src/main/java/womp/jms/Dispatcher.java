package womp.jms;

import static java.lang.System.Logger.Level.WARNING;

import java.util.List;
import javax.jms.JMSException;
import javax.jms.MessageListener;
import womp.internal.Channel;
import womp.internal.Reply;
import womp.internal.Settlement;

/**
 * Calls a session's listeners, one at a time. Its thread starts with the first listener, and keeps
 * the JVM alive until the session closes. Its state is guarded by the session's monitor.
 */
final class Dispatcher {
  private static final ThreadLocal<Dispatcher> CURRENT = new ThreadLocal<>();

  private final JmsSession session;
  private final Object monitor;
  private final List<JmsConsumer> consumers;
  private Thread thread;
  private int turn;
  /** Whose listener is running: a consumer, or the session itself. */
  private Object busyWith;
  /** The running listener waits in stop or close, so waiting for it in turn could deadlock. */
  private boolean waitingForOthers;

  Dispatcher(JmsSession session, Object monitor, List<JmsConsumer> consumers) {
    this.session = session;
    this.monitor = monitor;
    this.consumers = consumers;
  }

  void start() {
    synchronized (monitor) {
      if (thread == null) {
        thread = new Thread(this::run, "womp-jms-listener");
        thread.setDaemon(false);
        thread.start();
      }
    }
  }

  private void run() {
    while (true) {
      JmsConsumer consumer = null;
      MessageListener listener;
      Reply delivery = null;
      synchronized (monitor) {
        while (delivery == null) {
          if (session.isHalted()) {
            return;
          }
          Object[] present = consumers.toArray();
          for (int i = 0; i < present.length && delivery == null && busyWith == null; i++) {
            turn = (turn + 1) % present.length;
            consumer = (JmsConsumer) present[turn];
            delivery = consumer.pollForListener();
          }
          if (delivery == null) {
            await();
          }
        }
        listener = consumer.listener();
        busyWith = consumer;
      }
      deliver(listener, delivery);
    }
  }

  /** Runs the session's own listener on this thread; returns false if the session is closing. */
  boolean deliverDirectly(MessageListener listener, Reply delivery, String backlog) {
    boolean interrupted = false;
    try {
      synchronized (monitor) {
        while (!session.isHalted() && (!session.isFlowing() || busyWith != null)) {
          interrupted |= await();
        }
        if (session.isHalted()) {
          return false;
        } else if (delivery.isRevoked() || !session.ledger.consume(delivery, backlog)) {
          return true;
        }
        busyWith = session;
      }
      deliver(listener, delivery);
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void deliver(MessageListener listener, Reply delivery) {
    CURRENT.set(this);
    try {
      if (!session.ledger.isAutomatic()) {
        session.ledger.flush();
      }
      listener.onMessage(MessageDecoder.decode(delivery, session.connection, session));
      session.ledger.handedOver();
      session.ledger.flush();
    } catch (Exception | Error e) {
      Channel.LOG.log(WARNING, "a listener failed on " + Mapping.ID_PREFIX + delivery.messageId, e);
      redeliver(Settlement.reason(e));
    } finally {
      CURRENT.set(null);
      synchronized (monitor) {
        busyWith = null;
        monitor.notifyAll();
      }
    }
  }

  /** In the other modes the next message follows, and the application settles this one. */
  private void redeliver(String reason) {
    try {
      if (session.ledger.isAutomatic()) {
        session.undo(reason);
      }
    } catch (JMSException e) {
      session.connection.report(e);
    }
  }

  boolean isCalling() {
    return CURRENT.get() == this;
  }

  /** Waits until no listener runs; or, given a consumer, until its listener does not. */
  void awaitIdle(JmsConsumer consumer) {
    Dispatcher caller = CURRENT.get();
    if (caller == this) {
      return;
    } else if (caller != null) {
      caller.setWaitingForOthers(true);
    }
    boolean interrupted = false;
    synchronized (monitor) {
      while (busyWith != null
          && (consumer == null || consumer == busyWith)
          && (caller == null || !waitingForOthers)) {
        interrupted |= await();
      }
    }
    if (caller != null) {
      caller.setWaitingForOthers(false);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void setWaitingForOthers(boolean waiting) {
    synchronized (monitor) {
      waitingForOthers = waiting;
      monitor.notifyAll();
    }
  }

  void wake() {
    synchronized (monitor) {
      monitor.notifyAll();
    }
  }

  /** Returns whether it was interrupted. */
  private boolean await() {
    try {
      monitor.wait();
      return false;
    } catch (InterruptedException e) {
      return true;
    }
  }
}
