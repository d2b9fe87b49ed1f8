<?xml version="1.0" encoding="UTF-8"?>
<!-- A validator: it stops at the first order that has no item number. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/">
    <xsl:for-each select="//order">
      <xsl:if test="not(itemNumber)">
        <xsl:message terminate="yes">order <xsl:value-of select="position()"/> has no itemNumber</xsl:message>
      </xsl:if>
    </xsl:for-each>
  </xsl:template>
</xsl:stylesheet>
