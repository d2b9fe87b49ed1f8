package womp.jms;

import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import javax.jms.ConnectionMetaData;

/** What the provider says about itself. */
final class JmsMetaData implements ConnectionMetaData {
  private static final int MAJOR = 0;
  private static final int MINOR = 1;

  @Override
  public String getJMSVersion() {
    return Api.MAJOR_VERSION + "." + Api.MINOR_VERSION;
  }

  @Override
  public int getJMSMajorVersion() {
    return Api.MAJOR_VERSION;
  }

  @Override
  public int getJMSMinorVersion() {
    return Api.MINOR_VERSION;
  }

  @Override
  public String getJMSProviderName() {
    return "WOMP";
  }

  @Override
  public String getProviderVersion() {
    return MAJOR + "." + MINOR;
  }

  @Override
  public int getProviderMajorVersion() {
    return MAJOR;
  }

  @Override
  public int getProviderMinorVersion() {
    return MINOR;
  }

  @Override
  public Enumeration<String> getJMSXPropertyNames() {
    return Collections.enumeration(List.of(Mapping.GROUP, "JMSXGroupSeq", Mapping.DELIVERY_COUNT));
  }
}
