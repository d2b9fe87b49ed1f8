package expr_test

import (
	"testing"

	"github.com/wompmq/womp/xslt/internal/expr"
)

func TestFunctionsOnNodes(t *testing.T) {
	usual.expect(t, `
		//t:rate ! (name(), local-name(), namespace-uri(), node-name(), nilled(), has-children(), root() is /)  ->  t:rate|rate|urn:tax|t:rate|false|true|true
		name(()), count((node-name(//comment()), nilled(/), root(())))  ->  |0
		(/, //t:rate/text(), //line[1]/@n, //comment()) ! path()  ->  /|/Q{}order[1]/Q{}line[2]/Q{urn:tax}rate[1]/text()[1]|/Q{}order[1]/Q{}line[1]/@n|/Q{}order[1]/comment()[1]
		innermost((//line, /order, //line[2]/@n)) ! name(), outermost((//item, //@n, //line[2])) ! name()  ->  line|n|n|item|line
		in-scope-prefixes(/order), namespace-uri-for-prefix('t', //line[1]), count(namespace-uri-for-prefix('', /order))  ->  xml|t|urn:tax|0
		name(//line)  ->  XPTY0004
		1 ! name()  ->  XPTY0004`)
	const document = `<!DOCTYPE r [<!ATTLIST p id ID #IMPLIED see IDREFS #IMPLIED>]><r xml:lang="de-CH"><p id="a" see="b c"/><p id="b"/>` +
		`<t><u x="1" y="2">a<!--b--></u><v/></t><t><u y="2" x="1">a</u><v/></t><t><u x="1" y="2">a<v/></u></t><t><u x="1">a</u><v/></t></r>`
	evaluation{dialect: expr.XPath31, document: document}.expect(t, `
		id(('b a', 'z'))/@id, element-with-id('b', /r)/@id, idref('c')/../@id, count(idref('a'))  ->  a|b|b|a|0
		lang('DE', /r/p[1]), /r/lang('de-AT')  ->  true|false
		//t ! deep-equal(., //t[1])  ->  true|true|false|false
		id('a', analyze-string('a', 'b'))  ->  FODC0001`)
}
