package cublaslt

import (
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
)

// Product is C = A·B, of Rows x Columns, on dense row-major matrices. A is stored as Rows x Depth and
// B as Depth x Columns, or the other way round if transposed. Both have the precision's storage type.
// Sums are float32, and C has the type Out, which is the storage type or F32.
type Product struct {
	Rows, Columns, Depth   int
	TransposeA, TransposeB bool
	Precision              dtype.Precision
	Out                    dtype.Type
	// Onto adds the product to what C holds.
	Onto bool
}

// Operands are a product's matrices and its workspace, each aligned to 128 bytes.
type Operands struct{ A, B, C, Workspace driver.Pointer }
