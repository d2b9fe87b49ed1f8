<?xml version="1.0" encoding="UTF-8"?>
<!-- Sorts the orders of an invoice by item number. Anything else in it comes first, unchanged. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="@* | node()">
    <xsl:copy>
      <xsl:apply-templates select="@* | node()"/>
    </xsl:copy>
  </xsl:template>

  <xsl:template match="orders">
    <xsl:copy>
      <xsl:copy-of select="@* | *[not(self::order)]"/>
      <xsl:for-each select="order">
        <xsl:sort select="itemNumber" data-type="number"/>
        <xsl:sort select="itemNumber"/>
        <xsl:copy-of select="."/>
      </xsl:for-each>
    </xsl:copy>
  </xsl:template>
</xsl:stylesheet>
