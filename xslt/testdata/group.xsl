<?xml version="1.0" encoding="UTF-8"?>
<!-- Groups orders by customer, with a key. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:key name="by-customer" match="order" use="@customer"/>

  <xsl:template match="/orders">
    <customers>
      <xsl:for-each select="order[generate-id() = generate-id(key('by-customer', @customer)[1])]">
        <xsl:sort select="@customer"/>
        <xsl:variable name="group" select="key('by-customer', @customer)"/>
        <customer id="{@customer}" orders="{count($group)}" quantity="{sum($group/quantity)}">
          <xsl:for-each select="$group">
            <item><xsl:value-of select="itemNumber"/></item>
          </xsl:for-each>
        </customer>
      </xsl:for-each>
    </customers>
  </xsl:template>
</xsl:stylesheet>
