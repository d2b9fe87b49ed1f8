// Package testbuild builds the womp command for tests that run it as a process.
package testbuild

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Womp builds the command in dir and returns its path. It builds as `make build` does, so that both share Go's build cache.
func Womp(dir string) (string, error) {
	return build(filepath.Join(dir, "womp"), "CGO_ENABLED=0", "-trimpath")
}

// WompWithRaceDetector is like Womp, but the command reports data races.
func WompWithRaceDetector(dir string) (string, error) {
	return build(filepath.Join(dir, "womp-race"), "CGO_ENABLED=1", "-race")
}

func build(binary, variable, option string) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	watchSources(root)
	command := exec.Command("go", "build", option, "-o", binary, "./cmd/womp")
	command.Dir, command.Env = root, append(os.Environ(), variable)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
}

// watchSources lists the files that other processes build and run for a test.
// Go then knows not to repeat the test's cached result after an edit to one.
func watchSources(root string) {
	for _, dir := range []string{"client", "cmd", "internal", "protocol", "server", "store", "xslt"} {
		_ = filepath.WalkDir(filepath.Join(root, dir), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && (entry.Name() == "node_modules" || entry.Name() == "target") {
				return fs.SkipDir
			}
			return err
		})
	}
}
