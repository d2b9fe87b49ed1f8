<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:param name="min" select="0"/>
  <xsl:template match="/">
    <xsl:value-of select="sum(//price[. >= $min])"/>
  </xsl:template>
</xsl:stylesheet>
