package client

import (
	"context"
	"fmt"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/tree"
)

// findDoctype returns the declarations inside a document's DOCTYPE, and whether there is a DOCTYPE.
func findDoctype(document string) (subset string, found bool) {
	if !strings.Contains(document, "<!DOCTYPE") {
		return "", false
	}
	var scanner xmlscan.Scanner
	scanner.Reset(withoutDeclaration(document), xmlscan.Options{})
	for {
		switch scanner.Next() {
		case xmlscan.Doctype:
			return scanner.Raw, true
		case xmlscan.StartTag, xmlscan.Done:
			return "", false
		}
	}
}

// applyDoctype writes a document again without its DOCTYPE, but with the entities and default
// attributes that the DOCTYPE declares. xmlquery reads no declarations.
func applyDoctype(document string) (string, error) {
	root, err := tree.Parse(context.Background(), document)
	if err != nil {
		return "", err
	}
	return string(appendChildren(nil, root)), nil
}

func appendChildren(dst []byte, parent tree.Node) []byte {
	for child := range parent.Children() {
		switch child.Kind() {
		case tree.Element:
			dst = appendElement(dst, child)
		case tree.Comment:
			dst = fmt.Appendf(dst, "<!--%s-->", child.Value())
		case tree.ProcessingInstruction:
			dst = fmt.Appendf(dst, "<?%s %s?>", child.Name().Local, child.Value())
		default:
			dst, _ = xmlscan.EscapeText(dst, child.Value()) // the parser has checked the characters
		}
	}
	return dst
}

func appendElement(dst []byte, element tree.Node) []byte {
	name := qualifiedName(element.Name())
	dst = fmt.Appendf(dst, "<%s", name)
	for prefix, uri := range element.DeclaredNamespaces() {
		dst = appendAttribute(dst, strings.TrimSuffix("xmlns:"+prefix, ":"), uri)
	}
	for attribute := range element.Attributes() {
		dst = appendAttribute(dst, qualifiedName(attribute.Name()), attribute.Value())
	}
	dst = appendChildren(append(dst, '>'), element)
	return fmt.Appendf(dst, "</%s>", name)
}

func appendAttribute(dst []byte, name, value string) []byte {
	dst = fmt.Appendf(dst, ` %s="`, name)
	dst, _ = xmlscan.EscapeAttr(dst, value) // the parser has checked the characters
	return append(dst, '"')
}

func qualifiedName(name tree.Name) string {
	if name.Prefix == "" {
		return name.Local
	}
	return name.Prefix + ":" + name.Local
}
