<orders>
  <order>
    <itemNumber>1207</itemNumber>
    <description>Pear crate</description>
    <quantity>12</quantity>
    <price>18.50</price>
  </order>
  <order>
    <itemNumber>311</itemNumber>
    <description>Fig basket</description>
    <quantity>2</quantity>
    <price>7.25</price>
  </order>
  <order>
    <itemNumber>4020</itemNumber>
    <description>Lime sack</description>
    <quantity>40</quantity>
    <price>11.00</price>
  </order>
</orders>
