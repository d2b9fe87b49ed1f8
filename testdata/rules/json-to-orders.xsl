<?xml version="1.0" encoding="UTF-8"?>
<!-- Converts a list of orders from JSON to XML. A JSON object arrives as a map. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" expand-text="yes">
  <xsl:mode on-no-match="fail"/>

  <xsl:template match=".[. instance of map(*) and ?orders instance of array(*)]">
    <orders>
      <xsl:for-each select="?orders?*">
        <order>
          <itemNumber>{?itemNumber}</itemNumber>
          <description>{?description}</description>
          <quantity>{?quantity ! format-number(., '0.######')}</quantity>
          <price>{?price ! format-number(., '0.00####')}</price>
        </order>
      </xsl:for-each>
    </orders>
  </xsl:template>
</xsl:stylesheet>
