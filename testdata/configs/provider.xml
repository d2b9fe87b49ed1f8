<?xml version="1.0" encoding="UTF-8"?>
<!-- An internet provider's broker. Each order goes to billing and to credit. -->
<config>
  <listen>127.0.0.1:9667</listen>
  <data>data</data>
  <rules>../rules</rules>
  <memory>256MiB</memory>
  <max-store>20GiB</max-store>

  <queues auto-create="true">
    <queue name="inbound"/>
    <queue name="NL.>" max-failures="3" retry-delay="5s" max-messages="100000"/>
    <queue name="NL.Order.Billing" retry-backoff="1.5" expired="dead-letter" group-on-dead="hold"/>
  </queues>
  <limits max-frame="64MiB" duplicate-window="1h"/>

  <composite name="queue://NL.Order" to="queue://NL.Order.Billing, queue://NL.Order.Credit, topic://NL.Order.Audit"/>
  <virtual-topic topic="BG.Order" queues="*.VirtualTopic.BG.Order"/>
  <route from="queue://inbound" when="XPATH '//order[price > 100]'" to="queue://review" copy="true"/>
  <route from="queue://inbound" when="city IN ('Utrecht', 'Fryslân')" to="queue://NL.Order"/>
</config>
