package womp;

import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import java.util.concurrent.FutureTask;
import org.junit.Test;
import womp.testing.Broker;
import womp.testing.Proxy;

/** The JDK closes a socket if a virtual thread is interrupted while it waits on that socket. */
public class VirtualThreadTest extends ClientFixture {
  private void sendWhileInterrupted(String text, int count) throws Exception {
    assumeTrue("virtual threads need Java 21", Runtime.version().feature() >= 21);
    try (Broker broker = new Broker("");
        Proxy proxy = new Proxy(broker);
        Client sender = builder(proxy.address()).connect()) {
      FutureTask<Void> sending =
          new FutureTask<>(
              () -> {
                for (int i = 0; i < count; i++) {
                  Thread.interrupted();
                  sender.send(queue, text);
                }
                return null;
              });
      Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, sending);
      while (thread.isAlive()) {
        thread.interrupt();
        thread.join(1);
      }
      sending.get();
      assertEquals(1, proxy.connections());
      assertEquals(count, sender.delete(Source.of(queue)));
    }
  }

  @Test
  public void anInterruptWhileAConfirmationIsAwaitedKeepsTheConnection() throws Exception {
    sendWhileInterrupted("pears", 200);
  }

  @Test
  public void anInterruptWhileALargeMessageIsWrittenKeepsTheConnection() throws Exception {
    sendWhileInterrupted("x".repeat(15_000_000), 3);
  }
}
