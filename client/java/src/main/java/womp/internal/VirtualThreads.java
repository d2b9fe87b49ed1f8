package womp.internal;

import java.lang.reflect.Method;
import java.util.Optional;

/** Recognises the virtual threads of Java 21, in code that is compiled for Java 17. */
final class VirtualThreads {
  private static final Optional<Method> IS_VIRTUAL = findIsVirtual();

  private VirtualThreads() {}

  private static Optional<Method> findIsVirtual() {
    try {
      return Optional.of(Thread.class.getMethod("isVirtual"));
    } catch (NoSuchMethodException e) {
      return Optional.empty();
    }
  }

  static boolean isCurrentThreadVirtual() {
    try {
      return IS_VIRTUAL.isPresent() && (Boolean) IS_VIRTUAL.get().invoke(Thread.currentThread());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("Thread.isVirtual cannot be called", e);
    }
  }
}
