<?xml version="1.0" encoding="UTF-8"?>
<!-- The site that the test of docs/activemq.md moves to WOMP. The test replaces the ports. -->
<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
                           http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer"/>

  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="shop" dataDirectory="${activemq.data}" useJmx="false" schedulerSupport="true">
    <destinationInterceptors>
      <virtualDestinationInterceptor>
        <virtualDestinations>
          <compositeQueue name="orders" forwardOnly="false">
            <forwardTo><queue physicalName="audit"/></forwardTo>
          </compositeQueue>
          <virtualTopic name="VirtualTopic.>" prefix="Consumer.*."/>
        </virtualDestinations>
      </virtualDestinationInterceptor>
    </destinationInterceptors>

    <persistenceAdapter>
      <kahaDB directory="${activemq.data}/kahadb" journalMaxFileLength="4mb" journalDiskSyncStrategy="never"/>
    </persistenceAdapter>

    <plugins>
      <simpleAuthenticationPlugin>
        <users>
          <authenticationUser username="admin" password="quinces" groups="admins"/>
          <authenticationUser username="shop" password="pears" groups="programs"/>
          <authenticationUser username="clerk" password="plums" groups="clerks"/>
        </users>
      </simpleAuthenticationPlugin>
      <authorizationPlugin>
        <map>
          <authorizationMap>
            <authorizationEntries>
              <authorizationEntry queue=">" read="admins,programs" write="admins,programs" admin="admins,programs"/>
              <authorizationEntry topic=">" read="admins,programs" write="admins,programs" admin="admins,programs"/>
              <authorizationEntry queue="long" read="clerks" write="clerks" admin="clerks"/>
            </authorizationEntries>
          </authorizationMap>
        </map>
      </authorizationPlugin>
    </plugins>

    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://127.0.0.1:61616"/>
      <transportConnector name="stomp" uri="stomp://127.0.0.1:61613"/>
    </transportConnectors>
  </broker>
</beans>
