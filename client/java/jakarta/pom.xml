<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.github.wompmq</groupId>
    <artifactId>womp-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>womp-jakarta</artifactId>
  <name>WOMP for Jakarta Messaging</name>
  <description>A client and a Jakarta Messaging 3.1 provider for the WOMP message broker</description>

  <properties>
    <translated.source>${project.build.directory}/translated</translated.source>
  </properties>

  <dependencies>
    <dependency>
      <groupId>jakarta.jms</groupId>
      <artifactId>jakarta.jms-api</artifactId>
      <version>3.1.0</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- Renames the API's package in the shared source. A class in this module replaces a shared class of the same name. -->
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <phase>generate-sources</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <delete dir="${translated.source}"/>
                <copy todir="${translated.source}" encoding="UTF-8" preservelastmodified="true">
                  <fileset dir="${shared.source}" includes="main/** test/**/testing/** test/**/JmsFixture.java">
                    <present present="srconly" targetdir="${project.basedir}/src"/>
                  </fileset>
                  <filterchain>
                    <replacestring from="javax.jms" to="jakarta.jms"/>
                  </filterchain>
                </copy>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
        <version>3.6.0</version>
        <executions>
          <execution>
            <id>main</id>
            <goals>
              <goal>add-source</goal>
            </goals>
            <configuration>
              <sources>${translated.source}/main/java</sources>
            </configuration>
          </execution>
          <execution>
            <id>test</id>
            <goals>
              <goal>add-test-source</goal>
            </goals>
            <configuration>
              <sources>${translated.source}/test/java</sources>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
