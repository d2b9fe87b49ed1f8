# Tests WOMP with programs that were written for ActiveMQ. The Go tests in the directory above run them.
#
#   make libraries      fetches the jars of pom.xml with Maven; nothing else here uses the network
#   make test-javax     src/jms on Debian's ActiveMQ 5 client; needs junit4 and the broker: WOMP=/path/to/womp
#   make test-jakarta   src/jms on ActiveMQ's 6 client, and src/narayana
#   make spring         compiles src/spring, a Spring Boot application
#   make lint           javac's warnings and doclint, as errors
#
# TESTS chooses classes, as in TESTS=FailoverTest.

JARS ?= /usr/share/java
WOMP ?= ../../../womp
OUT ?= target

space := $(subst ,, )
classpath = $(subst $(space),:,$(strip $(1)))
tests = $(or $(TESTS),$(basename $(notdir $(filter %Test.java,$(1)))))

JUNIT := $(JARS)/junit4.jar $(JARS)/hamcrest.jar
JAVAX := $(call classpath,$(JUNIT) $(patsubst %,$(JARS)/%.jar,activemq-client geronimo-jms_1.1_spec \
	geronimo-j2ee-management-1.1-spec hawtbuf slf4j-api slf4j-nop))
LIBRARIES := target/lib/*
JAKARTA := $(call classpath,$(JUNIT) $(LIBRARIES))

HELPERS := $(addprefix ../../java/src/test/java/womp/testing/,Await.java Broker.java)
JMS := $(wildcard src/jms/womp/activemq/*.java)
NARAYANA := $(wildcard src/narayana/womp/activemq/*.java)
SPRING := $(wildcard src/spring/shop/*.java)

# These runs are too short to repay the optimising compiler.
BRIEF := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
JAVAC := javac $(addprefix -J,$(BRIEF)) --release 17 -encoding UTF-8 -proc:none -parameters $(WARNINGS)
RUN := WOMP=$(abspath $(WOMP)) java $(BRIEF)

.PHONY: libraries javax jakarta spring test-javax test-jakarta lint clean
.SILENT:

libraries: target/fetched

target/fetched: pom.xml
	rm -rf target/lib
	MAVEN_OPTS="$$MAVEN_OPTS $(BRIEF)" mvn --batch-mode --quiet --update-snapshots \
		org.apache.maven.plugins:maven-dependency-plugin:copy-dependencies -DoutputDirectory=target/lib
	touch $@

javax:
	$(JAVAC) -cp $(JAVAX) -d $(OUT)/javax $(HELPERS) $(JMS)

# ActiveMQ 6 differs from 5 in the package of the JMS API, so the same source serves both.
jakarta: libraries
	rm -rf $(OUT)/jakarta
	mkdir -p $(OUT)/jakarta
	for file in $(JMS); do sed 's/javax\.jms/jakarta.jms/' $$file >$(OUT)/jakarta/$${file##*/}; done
	$(JAVAC) -cp '$(JAKARTA)' -d $(OUT)/jakarta $(HELPERS) $(OUT)/jakarta/*.java $(NARAYANA)

spring: libraries
	$(JAVAC) -cp '$(LIBRARIES)' -d $(OUT)/spring $(SPRING)
	cp src/spring/application.properties $(OUT)/spring

test-javax: javax
	$(RUN) -cp $(OUT)/javax:$(JAVAX) womp.activemq.Runner $(call tests,$(JMS))

# The two properties silence the logger that comes with Spring Boot, because many tests provoke warnings.
test-jakarta: jakarta
	$(RUN) -Dslf4j.provider=org.slf4j.helpers.NOP_FallbackServiceProvider -Dslf4j.internal.verbosity=WARN \
		-cp '$(OUT)/jakarta:$(JAKARTA)' womp.activemq.Runner $(call tests,$(JMS) $(NARAYANA))

# The jars name other jars and annotations that need not be there, hence -path and -classfile.
lint:
	$(MAKE) --no-print-directory javax jakarta spring OUT=$(OUT)/lint \
		WARNINGS='-Xlint:all,-path,-classfile -Xdoclint:all,-missing -Werror'

clean:
	rm -rf target
