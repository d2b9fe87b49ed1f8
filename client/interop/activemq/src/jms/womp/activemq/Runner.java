package womp.activemq;

import org.junit.experimental.ParallelComputer;
import org.junit.internal.TextListener;
import org.junit.runner.JUnitCore;

/** Runs the named test classes of this package side by side. */
public final class Runner {
  private Runner() {}

  public static void main(String[] names) throws ClassNotFoundException {
    Class<?>[] classes = new Class<?>[names.length];
    for (int i = 0; i < names.length; i++) {
      classes[i] = Class.forName(Runner.class.getPackageName() + "." + names[i]);
    }
    JUnitCore junit = new JUnitCore();
    junit.addListener(new TextListener(System.out));
    System.exit(junit.run(ParallelComputer.classes(), classes).wasSuccessful() ? 0 : 1);
  }
}
