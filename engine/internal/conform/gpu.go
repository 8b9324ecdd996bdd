package conform

import (
	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/dtype"
)

// Builtin returns the cases that between them launch every built-in kernel that a GPU
// has for a precision, whatever its size. Tiles are those that it can be pinned to.
func Builtin(precision dtype.Precision, tiles []string) (cases []Case) {
	for _, c := range Cases() {
		cases = append(cases, c.In(Setting{Precision: precision, Pin: backend.Pin{Unchecked: true}}))
	}
	unsplit, split := tileCases()
	for _, tile := range tiles {
		for _, pinned := range []struct {
			Case
			multiprocessors int
		}{{unsplit, 1}, {split, 1000}} {
			c := pinned.In(Setting{Precision: precision, Pin: backend.Pin{Unchecked: true, Tile: tile, Multiprocessors: pinned.multiprocessors}})
			c.Name = "tile " + tile + ", " + c.Name
			cases = append(cases, c)
		}
	}
	return append(cases, network("with the checks that a run makes", sgd).In(Setting{Precision: precision}))
}

// Smoke is one quick case that needs the kernels of an ordinary run, in float32.
func Smoke() Case { return network("SGD", sgd) }

// WithLibraries returns the cases with every product left to cuDNN or cuBLASLt, if one of them takes it.
func WithLibraries(precision dtype.Precision) (cases []Case) {
	for _, c := range Cases() {
		cases = append(cases, c.In(Setting{
			Precision: precision, Libraries: backend.Libraries{Use: backend.PreferLibraries}, Pin: backend.Pin{Unchecked: true},
		}))
	}
	return cases
}
