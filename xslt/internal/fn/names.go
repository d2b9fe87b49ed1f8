package fn

import (
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	expr.Define("fn:QName($uri as xs:string?, $name as xs:string) as xs:QName", func(a expr.Args) expr.Value {
		space, qualified := a.String(0), checkedQName(a.String(1))
		if prefix, _ := dom.SplitName(qualified); prefix != "" && space == "" {
			errcode.Raise("FOCA0002", "the name %.100q has a prefix, so it needs a namespace", qualified)
		}
		return chargedName(a, xsd.NewQName(dom.NewName(space, qualified)))
	})
	defineOptional("fn:resolve-QName($name as xs:string?, $element as element()) as xs:QName?", resolveQName)
	defineOptional("fn:prefix-from-QName($name as xs:QName?) as xs:NCName?", func(_ expr.Args, name xsd.Atomic) xsd.Atomic {
		if name.Name().Prefix == "" {
			return xsd.Atomic{}
		}
		return xsd.NewText(xsd.NCName, name.Name().Prefix)
	})
	defineOptional("fn:local-name-from-QName($name as xs:QName?) as xs:NCName?", func(_ expr.Args, name xsd.Atomic) xsd.Atomic {
		return xsd.NewText(xsd.NCName, name.Name().Local)
	})
	defineOptional("fn:namespace-uri-from-QName($name as xs:QName?) as xs:anyURI?", func(_ expr.Args, name xsd.Atomic) xsd.Atomic {
		return xsd.NewAnyURI(name.Name().Space)
	})
}

func chargedName(a expr.Args, name xsd.Atomic) expr.Value {
	a.Charge(name.Bytes())
	return expr.AtomicValue(name)
}

func checkedQName(s string) string {
	if !dom.IsQName(s) {
		errcode.Raise("FOCA0002", "%.100q is not a name with at most one prefix", s)
	}
	return s
}

func resolveQName(a expr.Args, text xsd.Atomic) xsd.Atomic {
	name, err := xsd.ParseQName(checkedQName(dom.Trim(text.Text())), func(prefix string) (string, bool) {
		space := a.Node(1).Lookup(prefix)
		return space, space != ""
	})
	if err != nil {
		budget.Abort(err)
	}
	a.Charge(name.Bytes())
	return name
}
