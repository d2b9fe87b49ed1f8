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
  <order>
    <itemNumber>87</itemNumber>
    <description>Plum box</description>
    <quantity>5</quantity>
    <price>9.80</price>
  </order>
  <order>
    <itemNumber>2754</itemNumber>
    <description>Quince tray</description>
    <quantity>1</quantity>
    <price>14.10</price>
  </order>
  <order>
    <itemNumber>960</itemNumber>
    <description>Apple bin</description>
    <quantity>25</quantity>
    <price>42.00</price>
  </order>
  <order>
    <itemNumber>3318</itemNumber>
    <description>Cherry punnet</description>
    <quantity>60</quantity>
    <price>3.45</price>
  </order>
  <order>
    <itemNumber>145</itemNumber>
    <description>Melon pallet</description>
    <quantity>3</quantity>
    <price>96.00</price>
  </order>
  <order>
    <itemNumber>5102</itemNumber>
    <description>Date carton</description>
    <quantity>8</quantity>
    <price>21.75</price>
  </order>
  <order>
    <itemNumber>678</itemNumber>
    <description>Grape flat</description>
    <quantity>10</quantity>
    <price>16.20</price>
  </order>
</orders>
