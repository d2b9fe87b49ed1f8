<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.wompmq</groupId>
    <artifactId>womp-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>womp</artifactId>
  <name>WOMP</name>
  <description>A client and a JMS 1.1 provider for the WOMP message broker</description>

  <dependencies>
    <!-- Only womp.jms needs it, and a JMS program has its own. -->
    <dependency>
      <groupId>org.apache.geronimo.specs</groupId>
      <artifactId>geronimo-jms_1.1_spec</artifactId>
      <version>1.1.1</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId>
      <artifactId>spring-jms</artifactId>
      <version>4.3.30.RELEASE</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>${shared.source}/main/java</sourceDirectory>
    <testSourceDirectory>${shared.source}/test/java</testSourceDirectory>
  </build>

  <profiles>
    <!-- For a run that has tested this driver with make already. -->
    <profile>
      <id>skip-javax-tests</id>
      <properties>
        <skipTests>true</skipTests>
      </properties>
    </profile>
  </profiles>
</project>
