package womp.jms;

import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.transaction.xa.Xid;

/** Spells an Xid on the wire as FORMAT:GLOBAL:BRANCH, with the bytes in hexadecimal. */
final class Xids {
  private static final Pattern FORM = Pattern.compile("(-?\\d{1,10}):((?:[0-9a-f]{2})*):((?:[0-9a-f]{2})*)");
  private static final HexFormat HEX = HexFormat.of();

  private record Recovered(int format, String global, String branch) implements Xid {
    @Override
    public int getFormatId() {
      return format;
    }

    @Override
    public byte[] getGlobalTransactionId() {
      return HEX.parseHex(global);
    }

    @Override
    public byte[] getBranchQualifier() {
      return HEX.parseHex(branch);
    }

    @Override
    public String toString() {
      return Xids.format(this);
    }
  }

  private Xids() {}

  static String format(Xid xid) {
    return xid.getFormatId() + ":" + hex(xid.getGlobalTransactionId()) + ":" + hex(xid.getBranchQualifier());
  }

  private static String hex(byte[] bytes) {
    return bytes == null ? "" : HEX.formatHex(bytes);
  }

  /** Returns nothing for an id that a client without Xids has chosen. */
  static Optional<Xid> parse(String id) {
    Matcher parts = FORM.matcher(id);
    if (!parts.matches()) {
      return Optional.empty();
    }
    Xid xid = new Recovered((int) Long.parseLong(parts.group(1)), parts.group(2), parts.group(3));
    return Optional.of(xid).filter(parsed -> format(parsed).equals(id));
  }
}
