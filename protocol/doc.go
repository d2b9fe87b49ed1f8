// Package protocol reads and writes WOMP: frames, envelopes in both spellings,
// destinations and errors. It does no I/O. The normative text is in spec/.
//
// Parsed values are substrings of their frame wherever no unescaping is needed,
// so they cost no allocation. Clone one that is kept for long: it holds its
// whole frame, and the frames read with it, in memory.
//
// A later version may add fields and constants. Name the fields in a literal, and
// store a constant's String, not its number.
package protocol
