package cpu

import (
	"context"
	"errors"

	"gpubench-tui/engine/internal/plan"
)

// Matmul is the product C = A B of square, row-major matrices, outside any model.
type Matmul struct {
	A, B, C []float32

	machine *machine
	product phase
}

// NewMatmul returns a product of zeroed matrices, for the caller to fill, run and close.
func (d *Device) NewMatmul(side int) (*Matmul, error) {
	m, matrixLen := &Matmul{machine: &machine{device: d}}, side*roundUp(side, lineLen)
	if err := m.machine.start(plan.Sizes{plan.Arena: 3 * matrixLen * floatBytes}); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	part := func(i int) []float32 { return m.machine.spaces[plan.Arena][i*matrixLen:][:side*side] }
	m.A, m.B, m.C = part(0), part(1), part(2)
	g := &gemm{rows: side, cols: side, depth: side, operands: func(*worker) operands {
		return operands{a: matrix(m.A, side), b: matrix(m.B, side), c: matrix(m.C, side)}
	}}
	m.product = phase{tasks: g.divide(d.threads, d.kernels.MaxCols()), do: g.do}
	return m, nil
}

// Run computes C. It packs B anew each time, as a BLAS does.
func (m *Matmul) Run(ctx context.Context) error {
	m.machine.run(ctx, m.product)
	return ctx.Err()
}

// Close frees the matrices.
func (m *Matmul) Close() error { return m.machine.Close() }
