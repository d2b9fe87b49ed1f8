package interop_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// mavenRepository keeps what Maven downloads and installs, apart from the user's own repository.
func mavenRepository() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = buildDir
	}
	return filepath.Join(cache, "womp-ci", "maven")
}

// mavenOptions sets up Maven's JVM. Unless all tests must run, Maven gives up on a silent network after five seconds.
func mavenOptions() string {
	options := "MAVEN_OPTS=" + os.Getenv("MAVEN_OPTS") + " -XX:+UseSerialGC " + quickStartFlag
	if os.Getenv("WOMP_TEST_ALL") == "1" {
		return options
	}
	return options + " -Daether.connector.connectTimeout=5000 -Daether.connector.requestTimeout=5000" +
		" -Dmaven.wagon.rto=5000 -Dmaven.wagon.http.retryHandler.count=0"
}

// checkMaven fails the test on an error of Maven's. It skips the test instead if a download failed, unless all tests must run.
func checkMaven(t *testing.T, err error) {
	t.Helper()
	if err != nil && strings.Contains(err.Error(), "Could not transfer") && os.Getenv("WOMP_TEST_ALL") != "1" {
		t.Skip("Maven cannot reach its repository")
	} else if err != nil {
		t.Fatal(err)
	}
}

func maven(dir string, arguments ...string) error {
	// Without --update-snapshots, Maven does not try a failed download again on the same day.
	arguments = append(arguments, "--batch-mode", "--quiet", "--update-snapshots", "--file", dir, "-Dmaven.repo.local="+mavenRepository())
	binary, err := brokerBinary()
	if err != nil {
		return err
	}
	return run("env", append([]string{"WOMP=" + binary, mavenOptions(), "mvn"}, arguments...)...)
}

// installedArtifacts builds a copy of client/java, with javac's warnings as errors, and runs the Jakarta driver's
// tests on the way. TestJavaSuite runs the other tests.
var installedArtifacts = sync.OnceValues(func() (string, error) {
	installed := filepath.Join(mavenRepository(), "io", "github", "wompmq")
	project := filepath.Join(buildDir, "maven")
	if err := os.RemoveAll(installed); err != nil {
		return "", err
	}
	if err := run("cp", "-R", "../java", project); err != nil {
		return "", err
	}
	if err := run("make", "-C", project, "clean"); err != nil {
		return "", err
	}
	return installed, maven(project, "install", "-Dmaven.compiler.failOnWarning", "-Pskip-javax-tests")
})

// artifact returns the path of a jar that `mvn install` has installed.
func artifact(t *testing.T, name, classifier string) string {
	t.Helper()
	require(t, "mvn", "make", "java", "javac")
	installed, err := installedArtifacts()
	checkMaven(t, err)
	return filepath.Join(installed, name, "0.1.0", name+"-0.1.0"+classifier+".jar")
}

func TestMavenInstallsBothDriversWithSourcesAndJavadoc(t *testing.T) {
	t.Parallel()
	for name, api := range map[string]string{"womp": "javax.jms", "womp-jakarta": "jakarta.jms"} {
		for classifier, file := range map[string]string{"-sources": "java", "-javadoc": "html"} {
			text := readFromJar(t, artifact(t, name, classifier), "womp/jms/WompConnectionFactory."+file)
			if !strings.Contains(text, api+".QueueConnection") {
				t.Errorf("%s%s does not describe a factory for %s", name, classifier, api)
			}
		}
	}
}

func readFromJar(t *testing.T, jar, file string) string {
	t.Helper()
	archive, err := zip.OpenReader(jar)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	text, err := fs.ReadFile(archive, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAMavenProjectRunsTheJakartaManualsProgram(t *testing.T) {
	t.Parallel()
	driver := artifact(t, "womp-jakarta", "")
	b := startBroker(t)
	dependencies := "<dependencies>" + blocks(t, "jakarta.md", "xml")[0]
	b.write(t, "pom.xml", strings.Replace(read(t, "testdata/maven/pom.xml"), "<dependencies>", dependencies, 1))
	b.write(t, "Orders.java", strings.ReplaceAll(blocks(t, "jakarta.md", "java")[0], defaultServer, b.address))
	checkMaven(t, maven(b.dir, "compile"))

	api := filepath.Join(mavenRepository(), "jakarta/jms/jakarta.jms-api/3.1.0/*")
	classPath := filepath.Join(b.dir, "target/classes") + ":" + driver + ":" + api
	got, err := exec.CommandContext(t.Context(), "java", quickStartFlag, "-cp", classPath, "Orders").CombinedOutput()
	if want := blocks(t, "jakarta.md", "text")[0]; err != nil || string(got) != want {
		t.Errorf("printed %q (%v), want %q", got, err, want)
	}
	expectQueue(t, b, "orders")
}
