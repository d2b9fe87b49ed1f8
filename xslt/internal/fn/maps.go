package fn

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func mapValue(m *expr.Map) expr.Value { return expr.ItemValue(expr.MapItem(m)) }

func init() {
	expr.Define("map:size($map as map(*)) as xs:integer", func(a expr.Args) expr.Value { return expr.IntegerValue(a.Item(0).Map().Len()) })
	expr.Define("map:keys($map as map(*)) as xs:anyAtomicType*", func(a expr.Args) expr.Value {
		out := a.NewBuilder()
		for key := range a.Item(0).Map().All() {
			out.Add(expr.Item{Atomic: key})
		}
		return out.Value()
	})
	expr.Define("map:contains($map as map(*), $key as xs:anyAtomicType) as xs:boolean", func(a expr.Args) expr.Value {
		return expr.BoolValue(a.Item(0).Map().Get(a.Atomic(1)) != nil)
	})
	expr.Define("map:get($map as map(*), $key as xs:anyAtomicType) as item()*", func(a expr.Args) expr.Value {
		if v := a.Item(0).Map().Get(a.Atomic(1)); v != nil {
			return *v
		}
		return expr.Empty
	})
	expr.Define("map:put($map as map(*), $key as xs:anyAtomicType, $value as item()*) as map(*)", func(a expr.Args) expr.Value {
		return mapValue(a.Item(0).Map().Put(a.Context, a.Atomic(1), *a.Value(2)))
	})
	expr.Define("map:entry($key as xs:anyAtomicType, $value as item()*) as map(*)", func(a expr.Args) expr.Value {
		var out expr.MapBuilder
		out.Put(a.Context, a.Atomic(0), *a.Value(1))
		return mapValue(out.Map())
	})
	expr.Define("map:remove($map as map(*), $keys as xs:anyAtomicType*) as map(*)", func(a expr.Args) expr.Value {
		m := a.Item(0).Map()
		for key := range a.Value(1).All() {
			a.Tick()
			m = m.Remove(a.Context, key.Atomic)
		}
		return mapValue(m)
	})
	expr.Define("map:for-each($map as map(*), $f as function(xs:anyAtomicType, item()*) as item()*) as item()*", func(a expr.Args) expr.Value {
		out, mark := a.NewBuilder(), a.Mark()
		for key, v := range a.Item(0).Map().All() {
			result := a.Call(a.Item(1), expr.AtomicValue(key), *v)
			out.Append(&result)
			a.Release(mark)
		}
		return out.Value()
	})
	expr.Define("map:find($input as item()*, $key as xs:anyAtomicType) as array(*)", func(a expr.Args) expr.Value {
		return arrayOf(a.Context, findInMaps(a.Context, a.Value(0), a.Atomic(1), nil))
	})
	expr.Define("map:merge($maps as map(*)*) as map(*)", mergeMaps)
	expr.Define("map:merge($maps as map(*)*, $options as map(*)) as map(*)", mergeMaps)
}

// findInMaps appends the values that key has in the maps of v, at any depth.
func findInMaps(c *expr.Context, v *expr.Value, key xsd.Atomic, found []expr.Value) []expr.Value {
	for it := range v.All() {
		c.Tick()
		switch {
		case it.IsArray():
			for _, member := range it.Array().Members() {
				found = findInMaps(c, &member, key, found)
			}
		case it.IsMap():
			if value := it.Map().Get(key); value != nil {
				c.Charge(valueBytes)
				found = append(found, *value)
			}
			for _, value := range it.Map().All() {
				found = findInMaps(c, value, key, found)
			}
		}
	}
	return found
}

func duplicatesOption(a expr.Args) string {
	if a.Len() < 2 {
		return "use-first"
	}
	given := a.Item(1).Map().Get(xsd.NewString("duplicates"))
	if given == nil {
		return "use-first"
	}
	oneString := expr.MustType("xs:string")
	v := oneString.Convert(a.Context, *given, expr.Role{Code: "XPTY0004", What: `the option "duplicates"`})
	if !slices.Contains([]string{"reject", "use-first", "use-last", "use-any", "combine"}, v.First().Text()) {
		errcode.Raise("FOJS0005", `the option "duplicates" is %s; it must be reject, use-first, use-last, use-any or combine`, v.First().Describe())
	}
	return v.First().Text()
}

// mergeMaps adds to the first map, which is not copied if it is the one that a loop keeps growing.
func mergeMaps(a expr.Args) expr.Value {
	maps, duplicates := a.Value(0), duplicatesOption(a)
	if maps.Len() == 0 {
		return mapValue(new(expr.MapBuilder).Map())
	}
	merged, mark := maps.At(0).Map(), a.Mark()
	for i := 1; i < maps.Len(); i++ {
		for key, v := range maps.At(i).Map().All() {
			a.Tick()
			switch earlier := merged.Get(key); {
			case earlier == nil || duplicates == "use-last":
				merged = merged.Put(a.Context, key, *v)
			case duplicates == "combine":
				merged = merged.Put(a.Context, key, concatenate(a.Context, *earlier, *v))
			case duplicates == "reject":
				errcode.Raise("FOJS0003", "two of the maps have the key that is %s", expr.Item{Atomic: key}.Describe())
			}
		}
		result := mapValue(merged)
		a.Retain(mark, &result)
		merged = result.First().Map()
	}
	return mapValue(merged)
}
