package formats

import (
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	expr.Define("fn:serialize($input as item()*, $parameters as item()? := ()) as xs:string", serialize)
}

func serialize(a expr.Args) expr.Value {
	settings := output.Settings{Method: output.XML, Indent: "no"}
	switch parameters := a.Item(1); {
	case !parameters.Exists():
		settings.OmitDeclaration = "yes"
	case parameters.IsMap():
		settings.OmitDeclaration, settings.HTMLVersion = "yes", "5"
		readParameterMap(&settings, optionsOf(a))
	case parameters.IsNode() && output.IsParameterElement(parameters.Node()):
		settings.Read(parameters.Node())
		if settings.OmitDeclaration == "" && settings.Standalone == "" {
			settings.OmitDeclaration = "yes"
		}
	default:
		errcode.Raise("XPTY0004", "the parameters of serialize are %s; they must be a map, or the element serialization-parameters in the namespace %s",
			parameters.Describe(), output.ParameterSpace)
	}
	return expr.StringValue(output.String(a.Context, *a.Value(0), settings))
}

func readParameterMap(settings *output.Settings, o options) {
	for _, parameter := range output.Parameters {
		if output.IsNameList(parameter) {
			names := o.get(parameter, "xs:QName*")
			for name := range names.All() {
				settings.AddName(parameter, name.Name())
			}
		} else if value := parameterValue(o, parameter); value.Exists() {
			settings.Set(parameter, value.String(), nil, "SEPM0016")
		}
	}
	characters := o.item("use-character-maps", "map(xs:string, xs:string)?")
	if !characters.Exists() {
		return
	}
	settings.CharacterMap = map[rune]string{}
	for character, replacement := range characters.Map().All() {
		o.c.Tick()
		settings.CharacterMap[output.Character(character.Text(), "SEPM0016")] = replacement.First().Text()
	}
}

func parameterValue(o options, parameter string) expr.Item {
	switch {
	case output.IsBoolean(parameter) || parameter == "standalone":
		return o.item(parameter, "xs:boolean?")
	case parameter == "html-version":
		return o.item(parameter, "xs:decimal?")
	case parameter == "method" || parameter == "json-node-output-method":
		if method := o.item(parameter, "xs:anyAtomicType?"); method.Type() == xsd.QName {
			return expr.Item{Atomic: xsd.NewString("Q{" + method.Name().Space + "}" + method.Name().Local)}
		}
	}
	return o.item(parameter, "xs:string?")
}
