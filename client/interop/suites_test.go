package interop_test

import (
	"os"
	"os/exec"
	"testing"
)

// Each suite also builds its package, installs it elsewhere and uses it there.

func TestRubySuite(t *testing.T) {
	t.Parallel()
	require(t, "ruby")
	if run("ruby", "-rminitest", "-ropenssl", "-e", "") != nil {
		missing(t, "ruby-minitest")
	}
	runSuite(t, "../ruby", "ruby", "-w", "-Ilib", "-Itest", "-e", `Dir["./test/*_test.rb"].each { require _1 }`)
}

func TestPerlSuite(t *testing.T) {
	t.Parallel()
	require(t, "perl", "prove", "make")
	runSuite(t, "../perl", "prove")
}

func runSuite(t *testing.T, dir string, command ...string) {
	binary, err := brokerBinary()
	if err != nil {
		t.Fatal(err)
	}
	suite := exec.Command(command[0], command[1:]...)
	suite.Dir, suite.Env = dir, append(os.Environ(), "WOMP="+binary)
	output, err := suite.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Error(err)
	}
}
