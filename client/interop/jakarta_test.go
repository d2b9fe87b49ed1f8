package interop_test

import (
	"path/filepath"
	"testing"
)

// These tests run the programs in the directory activemq on WOMP's Jakarta driver.

func librariesWithJakartaDriver(t *testing.T) string {
	t.Helper()
	requireMavenLibraries(t)
	libraries, err := filepath.Abs("activemq/target/lib/*")
	if err != nil {
		t.Fatal(err)
	}
	return libraries + ":" + artifact(t, "womp-jakarta", "")
}

func TestASpringBootApplicationRunsOnTheJakartaDriver(t *testing.T) {
	t.Parallel()
	libraries := librariesWithJakartaDriver(t)
	b := &broker{dir: t.TempDir(), address: "127.0.0.1:0"}
	b.write(t, "config.xml", `<config><queues><queue name="prices" retry-delay="0"/></queues></config>`)
	b.write(t, "Messaging.java", blocks(t, "jakarta.md", "java")[1])
	sources := "SPRING=src/spring/shop/Shop.java " + filepath.Join(b.dir, "Messaging.java")
	if err := run("make", "-C", "activemq", "spring", sources, "LIBRARIES="+libraries, "OUT="+b.dir); err != nil {
		t.Fatal(err)
	}
	b.start(t)
	startShop(t, filepath.Join(b.dir, "spring")+":"+libraries, "--womp.url=failover:(tcp://"+b.address+")")
	expectShopToWork(t, b)
}

func TestNarayanaOnTheJakartaDriver(t *testing.T) {
	t.Parallel()
	libraries := librariesWithJakartaDriver(t)
	requireJar(t, debianJars+"junit4.jar", "junit4")
	runSuite(t, "activemq", "make", "test-jakarta", "TESTS=NarayanaOnJakartaDriver", "LIBRARIES="+libraries, "OUT="+t.TempDir())
}
