package womp.jms;

import java.util.Hashtable;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import javax.naming.Binding;
import javax.naming.CompositeName;
import javax.naming.Context;
import javax.naming.InvalidNameException;
import javax.naming.Name;
import javax.naming.NameAlreadyBoundException;
import javax.naming.NameClassPair;
import javax.naming.NameNotFoundException;
import javax.naming.NameParser;
import javax.naming.NamingEnumeration;
import javax.naming.NamingException;
import javax.naming.NotContextException;
import javax.naming.OperationNotSupportedException;

/** Names held in memory, with no subcontexts: a slash is part of a name. */
final class FlatContext implements Context {
  private static final String QUEUES = "dynamicQueues/";
  private static final String TOPICS = "dynamicTopics/";

  private final Map<String, Object> bindings;
  private final Hashtable<Object, Object> environment;

  FlatContext(Map<String, Object> bindings, Hashtable<?, ?> environment) {
    this.bindings = new ConcurrentSkipListMap<>(bindings);
    this.environment = new Hashtable<>(environment);
  }

  @Override
  public Object lookup(String name) throws NamingException {
    Object bound = name.isEmpty() ? this : bindings.get(name);
    try {
      if (bound != null) {
        return bound;
      } else if (name.startsWith(QUEUES)) {
        return new WompQueue(name.substring(QUEUES.length()));
      } else if (name.startsWith(TOPICS)) {
        return new WompTopic(name.substring(TOPICS.length()));
      }
    } catch (IllegalArgumentException e) {
      throw new InvalidNameException(name + ": " + e.getMessage());
    }
    throw new NameNotFoundException(name + " is not among " + bindings.keySet());
  }

  @Override
  public void bind(String name, Object object) throws NamingException {
    Object existing = bindings.putIfAbsent(name, object);
    if (existing != null) {
      throw new NameAlreadyBoundException(name);
    }
  }

  @Override
  public void rebind(String name, Object object) {
    bindings.put(name, object);
  }

  @Override
  public void unbind(String name) {
    bindings.remove(name);
  }

  @Override
  public void rename(String from, String to) throws NamingException {
    bind(to, lookup(from));
    unbind(from);
  }

  private List<Binding> all(String name) throws NamingException {
    if (lookup(name) != this) {
      throw new NotContextException(name);
    }
    return bindings.entrySet().stream().map(e -> new Binding(e.getKey(), e.getValue())).toList();
  }

  @Override
  public NamingEnumeration<NameClassPair> list(String name) throws NamingException {
    return new Entries<>(all(name).iterator());
  }

  @Override
  public NamingEnumeration<Binding> listBindings(String name) throws NamingException {
    return new Entries<>(all(name).iterator());
  }

  @Override
  public Context createSubcontext(String name) throws NamingException {
    throw new OperationNotSupportedException("this context is flat");
  }

  @Override
  public void destroySubcontext(String name) throws NamingException {
    throw new OperationNotSupportedException("this context is flat");
  }

  @Override
  public Object lookupLink(String name) throws NamingException {
    return lookup(name);
  }

  @Override
  public NameParser getNameParser(String name) {
    return CompositeName::new;
  }

  @Override
  public String composeName(String name, String prefix) throws NamingException {
    return composeName(new CompositeName(name), new CompositeName(prefix)).toString();
  }

  @Override
  public Name composeName(Name name, Name prefix) throws NamingException {
    return ((Name) prefix.clone()).addAll(name);
  }

  @Override
  public Object addToEnvironment(String key, Object value) {
    return environment.put(key, value);
  }

  @Override
  public Object removeFromEnvironment(String key) {
    return environment.remove(key);
  }

  @Override
  public Hashtable<?, ?> getEnvironment() {
    return new Hashtable<>(environment);
  }

  @Override
  public String getNameInNamespace() {
    return "";
  }

  @Override
  public void close() {} // it holds nothing outside the heap

  @Override
  public Object lookup(Name name) throws NamingException {
    return lookup(name.toString());
  }

  @Override
  public Object lookupLink(Name name) throws NamingException {
    return lookupLink(name.toString());
  }

  @Override
  public void bind(Name name, Object object) throws NamingException {
    bind(name.toString(), object);
  }

  @Override
  public void rebind(Name name, Object object) {
    rebind(name.toString(), object);
  }

  @Override
  public void unbind(Name name) {
    unbind(name.toString());
  }

  @Override
  public NamingEnumeration<NameClassPair> list(Name name) throws NamingException {
    return list(name.toString());
  }

  @Override
  public NamingEnumeration<Binding> listBindings(Name name) throws NamingException {
    return listBindings(name.toString());
  }

  @Override
  public Context createSubcontext(Name name) throws NamingException {
    return createSubcontext(name.toString());
  }

  @Override
  public void destroySubcontext(Name name) throws NamingException {
    destroySubcontext(name.toString());
  }

  @Override
  public NameParser getNameParser(Name name) {
    return getNameParser(name.toString());
  }

  @Override
  public void rename(Name from, Name to) throws NamingException {
    rename(from.toString(), to.toString());
  }

  private record Entries<T>(Iterator<? extends T> rest) implements NamingEnumeration<T> {
    @Override
    public boolean hasMore() {
      return rest.hasNext();
    }

    @Override
    public boolean hasMoreElements() {
      return rest.hasNext();
    }

    @Override
    public T next() {
      return rest.next();
    }

    @Override
    public T nextElement() {
      return rest.next();
    }

    @Override
    public void close() {}
  }
}
