package womp.jms;

import java.util.Collections;
import java.util.Hashtable;
import javax.naming.Context;
import javax.naming.Name;
import javax.naming.RefAddr;
import javax.naming.Reference;
import javax.naming.spi.ObjectFactory;

/** Rebuilds a connection factory, a queue or a topic from its JNDI reference. */
public final class WompObjectFactory implements ObjectFactory {
  /** JNDI calls this. */
  public WompObjectFactory() {}

  @Override
  public Object getObjectInstance(Object object, Name name, Context context, Hashtable<?, ?> env) {
    if (!(object instanceof Reference reference)) {
      return null;
    }
    String type = reference.getClassName();
    if (type.equals(WompConnectionFactory.class.getName())) {
      return factory(reference);
    } else if (type.equals(WompQueue.class.getName())) {
      return new WompQueue(nameIn(reference));
    }
    return type.equals(WompTopic.class.getName()) ? new WompTopic(nameIn(reference)) : null;
  }

  private static WompConnectionFactory factory(Reference reference) {
    WompConnectionFactory factory = new WompConnectionFactory();
    for (RefAddr address : Collections.list(reference.getAll())) {
      // A container such as Tomcat adds addresses of its own.
      if (factory.has(address.getType())) {
        factory.set(address.getType(), (String) address.getContent());
      }
    }
    return factory;
  }

  private static String nameIn(Reference reference) {
    RefAddr address = reference.get(NamedDestination.NAME);
    return address == null ? null : (String) address.getContent();
  }
}
