package dom

import "unsafe"

// alias returns b as a string without a copy. b must not change while it is in use.
func alias(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// offsetIn returns where part lies in whole, if it was sliced from it.
func offsetIn(whole, part string) (offset int, ok bool) {
	from := uintptr(unsafe.Pointer(unsafe.StringData(part))) - uintptr(unsafe.Pointer(unsafe.StringData(whole)))
	return int(from), from < uintptr(len(whole))
}
