# Builds the JMS 1.1 driver with the JDK alone, against Debian's jars. pom.xml builds both drivers with Maven.
#
#   make jar     target/womp.jar
#   make test    needs junit4, libspring-jms-java and the broker: WOMP=/path/to/womp
#   make lint    javac's warnings and doclint, as errors
#   make bench   one JMS program on WOMP and on Debian's activemq

JARS ?= /usr/share/java
WOMP ?= ../../womp
OUT ?= target

space := $(subst ,, )
classpath = $(subst $(space),:,$(strip $(1)))

JMS := $(JARS)/geronimo-jms_1.1_spec.jar
TEST_JARS := $(JMS) $(patsubst %,$(JARS)/%.jar,junit4 hamcrest commons-logging \
	$(addprefix spring3-,aop beans context core expression jms messaging transaction))
ACTIVEMQ_JARS := $(patsubst %,$(JARS)/%.jar,activemq-client hawtbuf slf4j-api slf4j-nop \
	geronimo-j2ee-management-1.1-spec)

MAIN := $(shell find src/main -name '*.java')
TEST := $(shell find src/test -name '*.java')
BENCH := $(shell find src/bench -name '*.java')
TESTS ?= $(subst /,.,$(patsubst src/test/java/%.java,%,$(sort $(filter %Test.java,$(TEST)))))

# These runs are too short to repay the optimising compiler.
BRIEF := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
JAVAC := javac $(addprefix -J,$(BRIEF)) --release 17 -encoding UTF-8

.PHONY: jar test lint bench clean
.DELETE_ON_ERROR:
.SILENT:

jar: $(OUT)/womp.jar

$(OUT)/womp.jar: $(MAIN)
	rm -rf $(OUT)/main
	$(JAVAC) -cp $(JMS) -d $(OUT)/main $(MAIN)
	jar --create --file $@ -C $(OUT)/main .

$(OUT)/tests.jar: $(OUT)/womp.jar $(TEST)
	rm -rf $(OUT)/test
	$(JAVAC) -cp $(call classpath,$< $(TEST_JARS)) -d $(OUT)/test $(TEST)
	jar --create --file $@ -C $(OUT)/test .

test: $(OUT)/tests.jar
	WOMP=$(abspath $(WOMP)) java $(BRIEF) \
		-cp $(call classpath,$< $(OUT)/womp.jar $(TEST_JARS)) org.junit.runner.JUnitCore $(TESTS)

# Debian's jars name others in their manifests that need not be there, hence -path.
lint:
	$(JAVAC) -Xlint:all,-path -Xdoclint:all,-missing -Werror -cp $(call classpath,$(TEST_JARS) $(ACTIVEMQ_JARS)) \
		-d $(OUT)/lint $(MAIN) $(TEST) $(BENCH) $(wildcard ../interop/testdata/*.java ../../server/internal/openwire/testdata/*.java)

bench: $(OUT)/womp.jar
	$(JAVAC) -cp $(JMS) -d $(OUT)/bench $(BENCH)
	java -cp $(OUT)/bench womp.bench.Comparison $(abspath $(WOMP)) \
		$(call classpath,$(OUT)/bench $(JMS) $<) $(call classpath,$(OUT)/bench $(JMS) $(ACTIVEMQ_JARS))

clean:
	rm -rf $(OUT) javax/target jakarta/target
