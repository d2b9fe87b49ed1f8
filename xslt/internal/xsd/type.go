package xsd

// Space is the namespace of the built-in types.
const Space = "http://www.w3.org/2001/XMLSchema"

// Type is a built-in atomic type of XML Schema 1.1, or one of its two unions.
type Type uint8

// The types. Related types are adjacent, and the predicates below rely on that.
const (
	None Type = iota // the type of the zero Atomic
	AnyAtomic
	UntypedAtomic
	String
	NormalizedString
	Token
	Language
	NMTOKEN
	Name
	NCName
	ID
	IDREF
	ENTITY
	AnyURI
	Boolean
	Double
	Float
	Decimal
	Integer
	NonPositiveInteger
	NegativeInteger
	Long
	Int
	Short
	Byte
	NonNegativeInteger
	UnsignedLong
	UnsignedInt
	UnsignedShort
	UnsignedByte
	PositiveInteger
	Duration
	YearMonthDuration
	DayTimeDuration
	DateTime
	DateTimeStamp
	Date
	Time
	GYearMonth
	GYear
	GMonthDay
	GDay
	GMonth
	HexBinary
	Base64Binary
	QName
	NOTATION
	Numeric // the union of Double, Float and Decimal
	Error   // the union without members
	// Foreign is the first of the numbers that are left to the users of Pack.
	Foreign
)

var types = [Foreign]struct {
	local string
	base  Type
}{
	AnyAtomic:          {"anyAtomicType", None},
	UntypedAtomic:      {"untypedAtomic", AnyAtomic},
	String:             {"string", AnyAtomic},
	NormalizedString:   {"normalizedString", String},
	Token:              {"token", NormalizedString},
	Language:           {"language", Token},
	NMTOKEN:            {"NMTOKEN", Token},
	Name:               {"Name", Token},
	NCName:             {"NCName", Name},
	ID:                 {"ID", NCName},
	IDREF:              {"IDREF", NCName},
	ENTITY:             {"ENTITY", NCName},
	AnyURI:             {"anyURI", AnyAtomic},
	Boolean:            {"boolean", AnyAtomic},
	Double:             {"double", AnyAtomic},
	Float:              {"float", AnyAtomic},
	Decimal:            {"decimal", AnyAtomic},
	Integer:            {"integer", Decimal},
	NonPositiveInteger: {"nonPositiveInteger", Integer},
	NegativeInteger:    {"negativeInteger", NonPositiveInteger},
	Long:               {"long", Integer},
	Int:                {"int", Long},
	Short:              {"short", Int},
	Byte:               {"byte", Short},
	NonNegativeInteger: {"nonNegativeInteger", Integer},
	UnsignedLong:       {"unsignedLong", NonNegativeInteger},
	UnsignedInt:        {"unsignedInt", UnsignedLong},
	UnsignedShort:      {"unsignedShort", UnsignedInt},
	UnsignedByte:       {"unsignedByte", UnsignedShort},
	PositiveInteger:    {"positiveInteger", NonNegativeInteger},
	Duration:           {"duration", AnyAtomic},
	YearMonthDuration:  {"yearMonthDuration", Duration},
	DayTimeDuration:    {"dayTimeDuration", Duration},
	DateTime:           {"dateTime", AnyAtomic},
	DateTimeStamp:      {"dateTimeStamp", DateTime},
	Date:               {"date", AnyAtomic},
	Time:               {"time", AnyAtomic},
	GYearMonth:         {"gYearMonth", AnyAtomic},
	GYear:              {"gYear", AnyAtomic},
	GMonthDay:          {"gMonthDay", AnyAtomic},
	GDay:               {"gDay", AnyAtomic},
	GMonth:             {"gMonth", AnyAtomic},
	HexBinary:          {"hexBinary", AnyAtomic},
	Base64Binary:       {"base64Binary", AnyAtomic},
	QName:              {"QName", AnyAtomic},
	NOTATION:           {"NOTATION", AnyAtomic},
	Numeric:            {"numeric", AnyAtomic},
	Error:              {"error", AnyAtomic},
}

// supertypes has, for each type, a bit for the type and for each type above it.
var supertypes, primitives = func() (supertypes [256]uint64, primitives [256]Type) {
	for t := AnyAtomic; t < Foreign; t++ {
		primitives[t] = t
		for above := t; above != None; above = types[above].base {
			supertypes[t] |= 1 << above
			if above != AnyAtomic {
				primitives[t] = above
			}
		}
		if t.IsNumeric() {
			supertypes[t] |= 1 << Numeric
		}
	}
	return supertypes, primitives
}()

// TypeNamed returns the type that has a local name in Space.
func TypeNamed(local string) (Type, bool) {
	for t := AnyAtomic; t < Foreign; t++ {
		if types[t].local == local {
			return t, true
		}
	}
	return None, false
}

func (t Type) String() string {
	if t == None || t >= Foreign {
		return "item()"
	}
	return "xs:" + types[t].local
}

// Is reports whether t is super, or a subtype of super.
func (t Type) Is(super Type) bool { return supertypes[t]>>super&1 != 0 }

// Primitive returns the primitive type that t is derived from, or t itself.
func (t Type) Primitive() Type { return primitives[t] }

// IsText reports whether t is xs:untypedAtomic, xs:anyURI or a string type.
func (t Type) IsText() bool { return t >= UntypedAtomic && t <= AnyURI }

// IsString reports whether t is xs:string or a subtype.
func (t Type) IsString() bool { return t >= String && t <= ENTITY }

// IsNumeric reports whether t is xs:double, xs:float, xs:decimal or a subtype.
func (t Type) IsNumeric() bool { return t >= Double && t <= PositiveInteger }

// IsDecimal reports whether t is xs:decimal or a subtype, such as xs:integer.
func (t Type) IsDecimal() bool { return t >= Decimal && t <= PositiveInteger }

// IsInteger reports whether t is xs:integer or a subtype.
func (t Type) IsInteger() bool { return t >= Integer && t <= PositiveInteger }

// IsDuration reports whether t is xs:duration or a subtype.
func (t Type) IsDuration() bool { return t >= Duration && t <= DayTimeDuration }

// IsCalendar reports whether t is a date, a time, or a part of a date.
func (t Type) IsCalendar() bool { return t >= DateTime && t <= GMonth }

// IsBinary reports whether t is xs:hexBinary or xs:base64Binary.
func (t Type) IsBinary() bool { return t == HexBinary || t == Base64Binary }

// IsAbstract reports whether nothing can be cast to t.
func (t Type) IsAbstract() bool { return t == AnyAtomic || t == NOTATION }
