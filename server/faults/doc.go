// Package faults holds no code, only the tests that put a whole server through
// each fault of docs/storage.md: real sockets, a real journal, and one oracle.
package faults
