//go:build !(amd64 || arm64) || noasm

package kernel

func vectorSets() []*Set { return nil }

// Flushed calls work. Without assembly, denormal numbers cannot be flushed.
func Flushed(work func()) { work() }
