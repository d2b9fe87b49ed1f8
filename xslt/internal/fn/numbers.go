package fn

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	defineNumeric("abs", func(c *expr.Context, x xsd.Atomic) xsd.Atomic { return xsd.Abs(&c.Budget, x) })
	for name, mode := range map[string]xsd.Rounding{"floor": xsd.Floor, "ceiling": xsd.Ceiling, "round": xsd.HalfUp, "round-half-to-even": xsd.HalfEven} {
		defineNumeric(name, func(c *expr.Context, x xsd.Atomic) xsd.Atomic { return xsd.Round(&c.Budget, x, 0, mode) })
		if mode == xsd.HalfUp || mode == xsd.HalfEven {
			defineOptional("fn:"+name+"($x as xs:numeric?, $precision as xs:integer) as xs:numeric?", func(a expr.Args, x xsd.Atomic) xsd.Atomic {
				return xsd.Round(&a.Budget, x, a.Int(1), mode)
			})
		}
	}

	for name, f := range map[string]func(float64) float64{
		"exp": math.Exp, "exp10": func(x float64) float64 { return power(10, x) }, "log": math.Log, "log10": log10, "sqrt": math.Sqrt,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	} {
		defineOptional("math:"+name+"($x as xs:double?) as xs:double?", func(_ expr.Args, x xsd.Atomic) xsd.Atomic {
			return xsd.NewDouble(f(x.Float64()))
		})
	}
	expr.Define("math:pi() as xs:double", func(expr.Args) expr.Value { return expr.DoubleValue(math.Pi) })
	expr.Define("math:atan2($y as xs:double, $x as xs:double) as xs:double", func(a expr.Args) expr.Value {
		return expr.DoubleValue(math.Atan2(a.Double(0), a.Double(1)))
	})
	defineOptional("math:pow($x as xs:double?, $y as xs:numeric) as xs:double?", func(a expr.Args, x xsd.Atomic) xsd.Atomic {
		return xsd.NewDouble(power(x.Float64(), a.Atomic(1).Float64()))
	})

	expr.Define("fn:random-number-generator($seed as xs:anyAtomicType? := ()) as map(xs:string, item())", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return generator(a.Context, uint64(a.Now().UnixNano()))
		}
		hash := fnv.New64a()
		hash.Write([]byte(a.Atomic(0).String()))
		return generator(a.Context, hash.Sum64())
	})
}

func defineNumeric(name string, f func(*expr.Context, xsd.Atomic) xsd.Atomic) {
	expr.DefineCompiled("fn:"+name+"($x as xs:numeric?) as xs:numeric?", func(_ *expr.Static, args []*expr.Expr) *expr.Expr {
		number := args[0].Item()
		return expr.OfItem(func(c *expr.Context, n dom.Node) expr.Item {
			x := number(c, n)
			if x.Exists() {
				x.Atomic = f(c, x.Atomic)
			}
			return x
		})
	})
}

// power is exact for the powers of ten, which math.Pow is not.
func power(x, y float64) float64 {
	if x == 10 && y == math.Trunc(y) && math.Abs(y) < 32 {
		return math.Pow10(int(y))
	}
	return math.Pow(x, y)
}

// log10 is exact for the powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	logarithm := math.Log10(x)
	if whole := math.Round(logarithm); x > 0 && power(10, whole) == x {
		return whole
	}
	return logarithm
}

// generator returns the result of fn:random-number-generator.
func generator(c *expr.Context, seed uint64) expr.Value {
	source := rand.New(rand.NewPCG(seed, 0))
	number, nextSeed, permutationSeed := source.Float64(), source.Uint64(), source.Uint64()
	next := func(c *expr.Context, _ []expr.Value) expr.Value { return generator(c, nextSeed) }
	permute := func(c *expr.Context, args []expr.Value) expr.Value {
		const itemBytes = 24
		c.Charge(itemBytes * args[0].Len())
		items := slices.Clone(args[0].Items(c))
		rand.New(rand.NewPCG(permutationSeed, 0)).Shuffle(len(items), func(i, j int) {
			c.Tick()
			items[i], items[j] = items[j], items[i]
		})
		return expr.SequenceValue(items)
	}
	sequence := expr.MustType("item()*")
	var entries expr.MapBuilder
	entries.Put(c, xsd.NewString("number"), expr.DoubleValue(number))
	entries.Put(c, xsd.NewString("next"), expr.ItemValue(expr.FunctionItem(nil, expr.MustType("map(xs:string, item())"), next)))
	entries.Put(c, xsd.NewString("permute"), expr.ItemValue(expr.FunctionItem([]expr.SequenceType{sequence}, sequence, permute)))
	return expr.ItemValue(expr.MapItem(entries.Map()))
}
