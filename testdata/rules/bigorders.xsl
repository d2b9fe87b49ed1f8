<?xml version="1.0" encoding="UTF-8"?>
<!-- Keeps the orders whose quantity is at least the parameter min. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:param name="min" select="10"/>

  <xsl:template match="/">
    <orders>
      <xsl:copy-of select="//orders/order[quantity >= $min]"/>
    </orders>
  </xsl:template>
</xsl:stylesheet>
