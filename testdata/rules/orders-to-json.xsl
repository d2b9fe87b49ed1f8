<?xml version="1.0" encoding="UTF-8"?>
<!-- Converts a list of orders from XML to JSON. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:xs="http://www.w3.org/2001/XMLSchema">
  <xsl:output method="json"/>
  <xsl:mode on-no-match="fail"/>

  <xsl:template match="document-node()[.//orders]">
    <xsl:sequence select="map {
      'orders': array {
        //orders/order ! map {
          'itemNumber': string(itemNumber),
          'description': description/string(),
          'quantity': xs:decimal(quantity),
          'price': xs:decimal(price)
        }
      }
    }"/>
  </xsl:template>
</xsl:stylesheet>
