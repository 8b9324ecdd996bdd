package backend

import "gpubench-tui/engine/internal/dtype"

// Libraries is what a program asks of cuDNN and cuBLASLt, on a GPU.
type Libraries struct {
	Use LibraryUse
	// TF32 lets them use it in a float32 program, as PyTorch's convolutions do.
	TF32 bool
}

// LibraryUse says where the libraries take the place of the built-in kernels.
type LibraryUse int

// The uses.
const (
	NoLibraries      LibraryUse = iota // they are not even loaded
	FasterLibraries                    // where they win a race
	PreferLibraries                    // wherever they give the right answer
	RequireLibraries                   // the same, and it is an error if they cannot be used
)

// Pin overrides a GPU's choice of built-in kernels, so that a small case can test any of them.
type Pin struct {
	// Unchecked runs the fast kernels without checking them first, so a wrong one shows in the result.
	Unchecked bool
	// Tile is the shape that products are cut into, and Multiprocessors the count that work is split for.
	Tile            string
	Multiprocessors int
	// LossTokens, if set, is the most tokens in a piece of a language model's loss.
	LossTokens int
}

// Choice is what computes a program.
type Choice struct {
	// Precision is the program's, or else TF32 if a library uses it in any layer.
	Precision dtype.Precision
	// CuDNN and CuBLASLt are the versions of those that are used.
	CuDNN, CuBLASLt string
	// These say why a library was not used where it might have been. A problem ends with its remedy.
	CuDNNMissing, CuBLASLtMissing bool
	LibraryProblem                string
	// KernelProblem names the built-in kernels that were dropped, and says why.
	KernelProblem string
}

// Kernels is cudnn if either library is used, and otherwise builtin.
func (c Choice) Kernels() string {
	if c.CuDNN != "" || c.CuBLASLt != "" {
		return "cudnn"
	}
	return "builtin"
}

// Chooser is a Device that chooses among kernels as it opens a program.
type Chooser interface {
	// Choice is what Open has chosen or, before that, the most that it may
	// choose. The error is for Libraries that cannot be had.
	Choice(Program) (Choice, error)
}
