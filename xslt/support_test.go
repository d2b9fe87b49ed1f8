package xslt_test

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

// stylesheet wraps declarations. They start on line 1, and may use the prefixes
// p and q and those of EXSLT.
func stylesheet(declarations string) string {
	return `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:p="urn:p" xmlns:q="urn:q"` +
		` xmlns:exsl="http://exslt.org/common" xmlns:str="http://exslt.org/strings" xmlns:math="http://exslt.org/math"` +
		` xmlns:set="http://exslt.org/sets" xmlns:date="http://exslt.org/dates-and-times" xmlns:dyn="http://exslt.org/dynamic"` +
		` xmlns:func="http://exslt.org/functions" extension-element-prefixes="func"` +
		` exclude-result-prefixes="p q exsl str math set date dyn">` + declarations + `</xsl:stylesheet>`
}

// root is the template for the root node.
func root(content string) string { return `<xsl:template match="/">` + content + `</xsl:template>` }

func valueOf(expression string) string {
	return `<xsl:value-of select="` + strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;").Replace(expression) + `"/>`
}

// files is a file system for a Loader.
type files map[string]string

func (f files) load(name string) ([]byte, error) {
	if text, ok := f[name]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

// transform compiles source as main.xsl, and applies it.
func transform(t testing.TB, source, document string, options xslt.Options) (string, error) {
	sheet, err := xslt.Compile([]byte(source), xslt.CompileOptions{Name: "main.xsl", Load: options.Load})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	_, err = sheet.Transform(t.Context(), &out, document, options)
	return out.String(), err
}

// expect checks the embedded output of a stylesheet with these declarations.
func expect(t *testing.T, declarations, document, want string) {
	t.Helper()
	got, err := transform(t, stylesheet(declarations), document, xslt.Options{Embedded: true})
	if err != nil || got != want {
		t.Errorf("%s\n got %s (error: %v)\nwant %s", declarations, got, err, want)
	}
}

func compileFile(t testing.TB, file string) *xslt.Stylesheet {
	t.Helper()
	sheet, err := xslt.Compile([]byte(readFile(t, file)), xslt.CompileOptions{Name: file, Load: os.ReadFile})
	if err != nil {
		t.Fatal(err)
	}
	return sheet
}

func readFile(t testing.TB, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func withoutDeclaration(xml string) string {
	if strings.HasPrefix(xml, "<?xml ") {
		_, xml, _ = strings.Cut(xml, "\n")
	}
	return xml
}

func needProgram(t testing.TB, name, debianPackage string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		missing(t, debianPackage)
	}
}

func missing(t testing.TB, debianPackage string) {
	t.Helper()
	if os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatalf("install %s", debianPackage)
	}
	t.Skipf("install %s to run this", debianPackage)
}
