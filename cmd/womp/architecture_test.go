package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// packageRows returns the row of each package that docs/architecture.md lists.
func packageRows(t *testing.T) map[string]int {
	t.Helper()
	_, section, _ := strings.Cut(manualPage(t, "architecture.md"), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	quoted := regexp.MustCompile("`(.+?)`")
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]+`).FindAllString(section, -1) {
		for _, name := range quoted.FindAllStringSubmatch(cell, -1) {
			rows[name[1]] = row
		}
	}
	return rows
}

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	rows := packageRows(t)
	rowOf := func(dir string) int {
		for name := dir; name != "."; name = path.Dir(name) {
			if row, ok := rows[name]; ok {
				return row
			}
		}
		t.Fatalf("docs/architecture.md does not list %s", dir)
		return 0
	}
	module, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "dist", "node_modules", "target", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go", strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if target, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/wompmq/womp/"); ours {
				checked++
				if rowOf(target) < rowOf(path.Dir(name)) {
					t.Errorf("%s imports %s, which stands above it", name, target)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
