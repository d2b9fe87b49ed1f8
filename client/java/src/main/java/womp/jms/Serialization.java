package womp.jms;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.io.Serializable;
import javax.jms.MessageFormatException;

/** Java serialisation for ObjectMessage. No bytes at all stand for null. */
final class Serialization {
  /** A hash table is allocated ahead of its entries, so an array may outnumber the bytes. */
  private static final long ARRAY_SLOTS_PER_BYTE = 8;

  private Serialization() {}

  static byte[] write(Serializable object) throws MessageFormatException {
    if (object == null) {
      return new byte[0];
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(object);
    } catch (IOException e) {
      throw Errors.caused(new MessageFormatException("the object cannot be serialised: " + e), e);
    }
    return bytes.toByteArray();
  }

  static Serializable read(byte[] bytes, AllowedClasses allowed) throws MessageFormatException {
    if (bytes.length == 0) {
      return null;
    }
    Guard guard = new Guard(allowed, bytes.length);
    try (ObjectInputStream in = new Input(bytes)) {
      if (allowed != null) {
        ObjectInputFilter processWide = in.getObjectInputFilter();
        in.setObjectInputFilter(ObjectInputFilter.merge(guard, processWide));
      }
      return (Serializable) in.readObject();
    } catch (IOException | ClassNotFoundException | RuntimeException e) {
      String cause = guard.refusal == null ? e.toString() : guard.refusal;
      throw Errors.caused(new MessageFormatException("the object cannot be read: " + cause), e);
    }
  }

  /** Applies the list, and remembers what it refused, which the JDK's exception does not say. */
  private static final class Guard implements ObjectInputFilter {
    private final AllowedClasses allowed;
    private final long size;
    private String refusal;

    Guard(AllowedClasses allowed, long size) {
      this.allowed = allowed;
      this.size = size;
    }

    @Override
    public Status checkInput(FilterInfo info) {
      if (info.arrayLength() > size * ARRAY_SLOTS_PER_BYTE) {
        refusal = size + " bytes cannot hold an array of " + info.arrayLength();
      } else if (!allowed.allows(info)) {
        String what = info.serialClass() == null ? "an object" : info.serialClass().getName();
        refusal =
            what + " at depth " + info.depth() + " is not allowed; see the connection factory's"
                + " allowedClasses, or the system property " + AllowedClasses.SYSTEM_PROPERTY;
      }
      return refusal == null ? Status.ALLOWED : Status.REJECTED;
    }
  }

  /** Finds the application's classes when the driver was loaded by a container. */
  private static final class Input extends ObjectInputStream {
    Input(byte[] bytes) throws IOException {
      super(new ByteArrayInputStream(bytes));
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
      try {
        return Class.forName(type.getName(), false, Thread.currentThread().getContextClassLoader());
      } catch (ClassNotFoundException e) {
        return super.resolveClass(type);
      }
    }
  }
}
