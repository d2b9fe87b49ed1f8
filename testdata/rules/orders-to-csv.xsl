<?xml version="1.0" encoding="UTF-8"?>
<!-- Converts a list of orders, in XML or in JSON, to CSV as RFC 4180 describes it. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:csv="urn:example:csv">
  <xsl:output method="text" media-type="text/csv"/>
  <xsl:mode on-no-match="fail"/>

  <xsl:variable name="columns" select="'itemNumber', 'description', 'quantity', 'price'"/>

  <xsl:template match="document-node()[.//orders]">
    <xsl:value-of select="csv:row($columns)"/>
    <xsl:for-each select="//orders/order">
      <xsl:value-of select="csv:row(for $column in $columns return string(*[name() = $column]))"/>
    </xsl:for-each>
  </xsl:template>

  <xsl:template match=".[. instance of map(*) and ?orders instance of array(*)]">
    <xsl:value-of select="csv:row($columns)"/>
    <xsl:for-each select="?orders?*">
      <xsl:value-of select="csv:row(for $column in $columns return csv:text(.($column)))"/>
    </xsl:for-each>
  </xsl:template>

  <!-- A JSON number is a double, whose plain string has an exponent from a million on. -->
  <xsl:function name="csv:text" as="xs:string">
    <xsl:param name="value" as="xs:anyAtomicType?"/>
    <xsl:sequence select="if ($value instance of xs:double) then format-number($value, '0.######') else string($value)"/>
  </xsl:function>

  <xsl:function name="csv:row" as="xs:string">
    <xsl:param name="fields" as="xs:string*"/>
    <xsl:sequence select="string-join($fields ! csv:field(.), ',') || '&#13;&#10;'"/>
  </xsl:function>

  <xsl:function name="csv:field" as="xs:string">
    <xsl:param name="text" as="xs:string"/>
    <xsl:variable name="quote" as="xs:string">"</xsl:variable>
    <xsl:sequence select="if (matches($text, '[&quot;,\r\n]'))
                          then $quote || replace($text, $quote, $quote || $quote) || $quote
                          else $text"/>
  </xsl:function>
</xsl:stylesheet>
