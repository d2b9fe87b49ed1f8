package womp.jms;

import java.io.ObjectInputFilter;
import java.util.Arrays;
import java.util.stream.Collectors;

/** The classes that a received ObjectMessage may hold: the user's list, then the JDK's values. */
final class AllowedClasses {
  static final String SYSTEM_PROPERTY = "womp.jms.allowedClasses";

  private static final String VALUES =
      "java.lang.Object;java.lang.String;java.lang.StringBuilder;java.lang.StringBuffer;"
          + "java.lang.Boolean;java.lang.Character;java.lang.Number;java.lang.Byte;java.lang.Short;"
          + "java.lang.Integer;java.lang.Long;java.lang.Float;java.lang.Double;java.lang.Enum;"
          + "java.math.*;java.time.*;java.util.*;java.sql.Date;java.sql.Time;java.sql.Timestamp;"
          + "womp.jms.WompQueue;womp.jms.WompTopic;womp.jms.NamedDestination;!*";

  private final ObjectInputFilter filter;

  /** Takes patterns as {@link ObjectInputFilter} has them, separated by semicolons or commas. */
  AllowedClasses(String patterns) {
    String own =
        Arrays.stream((patterns == null ? "" : patterns).split("[;,]"))
            .map(pattern -> pattern.strip() + ";")
            .collect(Collectors.joining());
    filter = ObjectInputFilter.Config.createFilter("maxdepth=200;" + own + VALUES);
  }

  boolean allows(ObjectInputFilter.FilterInfo info) {
    return filter.checkInput(info) != ObjectInputFilter.Status.REJECTED;
  }
}
