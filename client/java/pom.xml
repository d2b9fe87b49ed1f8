<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.github.wompmq</groupId>
  <artifactId>womp-parent</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <name>WOMP for Java</name>
  <description>Builds the source in src twice: for javax.jms and for jakarta.jms</description>

  <modules>
    <module>javax</module>
    <module>jakarta</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <shared.source>${project.basedir}/../src</shared.source>
  </properties>

  <dependencies>
    <dependency>
      <groupId>junit</groupId>
      <artifactId>junit</artifactId>
      <version>4.13.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <compilerArgs>
            <arg>-Xlint:all</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.2</version>
        <configuration>
          <!-- These runs are too short to repay the optimising compiler. -->
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <version>3.3.1</version>
        <executions>
          <execution>
            <goals>
              <goal>jar-no-fork</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <version>3.11.2</version>
        <configuration>
          <doclint>all,-missing</doclint>
          <excludePackageNames>womp.internal</excludePackageNames>
          <detectOfflineLinks>false</detectOfflineLinks>
          <legacyMode>true</legacyMode>
          <quiet>true</quiet>
          <additionalJOptions>
            <additionalJOption>-J-XX:TieredStopAtLevel=1</additionalJOption>
            <additionalJOption>-J-XX:+UseSerialGC</additionalJOption>
          </additionalJOptions>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
