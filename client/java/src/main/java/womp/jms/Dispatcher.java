package womp.jms;

import static java.lang.System.Logger.Level.WARNING;

import java.util.List;
import javax.jms.IllegalStateException;
import javax.jms.JMSException;
import javax.jms.MessageListener;
import womp.internal.Channel;
import womp.internal.Reply;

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
  private int nextIndex;
  /**
   * The owner of the running listener, which is a consumer or the session itself. Null when idle.
   */
  private Object runningListenerOwner;
  /**
   * Whether the running listener is waiting in stop or close. Waiting for that listener in turn
   * could deadlock.
   */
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
          for (int i = 0; i < present.length && delivery == null && runningListenerOwner == null; i++) {
            nextIndex = (nextIndex + 1) % present.length;
            consumer = (JmsConsumer) present[nextIndex];
            delivery = consumer.pollForListener();
          }
          if (delivery == null) {
            await();
          }
        }
        listener = consumer.listener();
        runningListenerOwner = consumer;
      }
      deliver(listener, delivery);
    }
  }

  /** Runs the session's own listener on this thread; returns false if the session is closing. */
  boolean deliverDirectly(MessageListener listener, Reply delivery, String backlog) {
    boolean interrupted = false;
    try {
      synchronized (monitor) {
        while (!session.isHalted() && (!session.isDelivering() || runningListenerOwner != null)) {
          interrupted |= await();
        }
        if (session.isHalted()) {
          return false;
        }
        boolean fresh = !delivery.isRevoked() && session.acknowledger.consume(delivery, backlog);
        if (!fresh) {
          return true;
        }
        runningListenerOwner = session;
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
      if (!session.acknowledger.isAutomatic()) {
        session.acknowledger.flush();
      }
      listener.onMessage(MessageDecoder.decode(delivery, session.connection, session));
      session.acknowledger.afterDelivery();
      session.acknowledger.flush();
    } catch (Exception | Error e) {
      Channel.LOG.log(WARNING, "a listener failed on " + Mapping.ID_PREFIX + delivery.messageId, e);
      session.acknowledger.listenerFailed(e);
      redeliver();
    } finally {
      CURRENT.set(null);
      synchronized (monitor) {
        runningListenerOwner = null;
        monitor.notifyAll();
      }
    }
  }

  /**
   * Requeues the message after a listener has thrown, in the automatic modes. In the other modes
   * the next message follows, and the application settles the failed message.
   */
  private void redeliver() {
    try {
      if (session.acknowledger.isAutomatic()) {
        session.requeueUnsettled(null);
      }
    } catch (JMSException e) {
      session.connection.report(e);
    }
  }

  boolean isCalling() {
    return CURRENT.get() == this;
  }

  /** Refuses a method that waits for the listeners, if one of them calls it and the API forbids that. */
  void checkNotCalling(String method) throws IllegalStateException {
    if (!Api.LISTENER_MAY_STOP_ITSELF && isCalling()) {
      throw new IllegalStateException(
          "a MessageListener must not call " + method + " on its own session, connection or context");
    }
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
      while (runningListenerOwner != null
          && (consumer == null || consumer == runningListenerOwner)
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

  /** Waits on the monitor, and returns whether the thread was interrupted. */
  private boolean await() {
    try {
      monitor.wait();
      return false;
    } catch (InterruptedException e) {
      return true;
    }
  }
}
