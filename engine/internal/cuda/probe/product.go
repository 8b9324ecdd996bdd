package probe

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/cublaslt"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/text"
)

// ErrOff is wrapped, beside ErrWrong, where a product's very first result is not the host's. The kernel may be at fault.
var ErrOff = errors.New("the first product is not the host's")

// Product says how square matrices are multiplied.
type Product struct {
	Precision dtype.Precision
	// Library is for cuBLASLt, in place of the built-in kernels.
	Library bool
	// Side, unless 0, fixes the matrices' size. Every product is then verified, inside the time, and not only each batch's last.
	Side int
}

const leastSide, mostSide, workspaceBytes = 128, 8192, 32 << 20

// Measure returns the FLOPs a second. The first result is sampled against the host's, and later ones must equal it bit for bit.
func (p Product) Measure(ctx context.Context, g *gpu.GPU, budget time.Duration) (Result, error) {
	return onBench(g, func(w *gpu.Workbench) (Result, error) {
		free, err := freeBytes(w)
		if err != nil {
			return Result{}, err
		}
		m := &multiplication{Product: p, w: w, freeMatmul: func() {}}
		defer func() { m.freeMatmul() }()
		sizes := growing(cmp.Or(p.Side, leastSide), 2, cmp.Or(p.Side, mostSide), free, func(side int) int { return 6 * side * side * plan.WordBytes })
		return workload{
			sizes: sizes, mostRepeats: 64,
			prepare: func(side int) error { return m.prepare(ctx, side) },
			batch:   func(repeats int) (float64, driver.Milliseconds, error) { return m.batch(ctx, repeats) },
		}.measure(budget)
	})
}

// multiplication is out = left·rightᵀ, as a dense layer has it.
type multiplication struct {
	Product
	w                       *gpu.Workbench
	side                    int
	left, right, out, first *plan.Tensor
	launches                []kernels.Launch
	freeMatmul              func()
}

func (m *multiplication) prepare(ctx context.Context, side int) (err error) {
	if m.side, err = side, m.w.FreeTensors(); err != nil {
		return err
	}
	for _, tensor := range []**plan.Tensor{&m.left, &m.right, &m.out, &m.first} {
		if *tensor, err = m.w.Alloc(m.Precision.Storage(), side*side); err != nil {
			return err
		}
	}
	if m.Library {
		err = m.chooseAlgorithm()
	} else {
		err = m.chooseKernels()
	}
	if err != nil {
		return err
	}
	if err := m.w.Run(kernels.Fill(m.left, 1, 0, 1), kernels.Fill(m.right, 2, 0, 1), kernels.Fill(m.out, 0, float32(math.NaN()), 0)); err != nil {
		return err
	}
	if err := m.w.Run(m.launches...); err != nil {
		if _, isDrivers := errors.AsType[*driver.Error](err); !isDrivers {
			return cmp.Or(m.w.Finish(ctx), unavailable("%w", err))
		}
		return err
	}
	return cmp.Or(m.sample(ctx), m.w.Driver.Copy(m.w.Stream, m.w.Address(m.first), m.w.Address(m.out), m.out.Bytes()))
}

func (m *multiplication) chooseKernels() error {
	target := kernels.Target{Compute: m.w.Compute(), Multiprocessors: m.w.Properties.Multiprocessors, Precision: m.Precision}
	if len(target.Tiles()) == 0 {
		return unavailable("there is no built-in %v product for this card", m.Precision)
	}
	dense := ops.Conv{Geometry: ops.Square(1, 1, 0).Slide(ops.Shape{N: m.side, H: 1, W: 1, C: m.side}, m.side)}
	call := &kernels.Call{Call: plan.Call{Op: dense, In: kernels.Tensors{m.left, m.right}, Out: kernels.Tensors{m.out}}}
	launches, err := target.Launches(call)
	for _, scratch := range call.Scratch {
		placed, err := m.w.Alloc(scratch.Type, scratch.Len())
		if err != nil {
			return err
		}
		scratch.Offset = placed.Offset
	}
	m.launches = launches
	return err
}

// handles has a function that starts cuBLASLt once, for each GPU.
var handles sync.Map

// chooseAlgorithm takes the heuristic's first, as PyTorch does.
func (m *multiplication) chooseAlgorithm() error {
	start, _ := handles.LoadOrStore(m.w.GPU, sync.OnceValues(func() (*cublaslt.Handle, error) { return cublaslt.Open(m.w.Properties) }))
	handle, err := start.(func() (*cublaslt.Handle, error))()
	if err != nil {
		return unavailable("%w", err)
	}
	matmul, err := handle.Describe(cublaslt.Product{
		Rows: m.side, Columns: m.side, Depth: m.side, TransposeB: true, Precision: m.Precision, Out: m.out.Type,
	})
	if err != nil {
		return unavailable("%w", err)
	}
	m.freeMatmul()
	m.freeMatmul = matmul.Free
	workspace, err := m.w.Alloc(dtype.F32, min(workspaceBytes/plan.WordBytes, 2*m.side*m.side))
	if err != nil {
		return err
	}
	algorithms := matmul.Algorithms(workspace.Bytes())
	if len(algorithms) == 0 {
		return unavailable("cuBLASLt %s offers no algorithm in %v", handle.Version, m.Precision)
	}
	m.launches = []kernels.Launch{{
		Tensors: kernels.Tensors{m.left, m.right, m.out, workspace},
		Library: func(stream driver.Stream, at []driver.Pointer) error {
			return algorithms[0].Run(stream, cublaslt.Operands{A: at[0], B: at[1], C: at[2], Workspace: at[3]})
		},
	}}
	return nil
}

// sample has the host work out some elements of the product, the corners among them.
func (m *multiplication) sample(ctx context.Context) error {
	widened, err := m.w.Alloc(dtype.F32, m.side)
	row := func(matrix *plan.Tensor, index int) (values []float32) {
		part := &plan.Tensor{Offset: matrix.Offset + index*m.side*matrix.Type.Bytes(), Type: matrix.Type, Dims: ops.Dims{m.side}}
		if err == nil {
			err = m.w.Run(kernels.Cast(widened, part))
		}
		if err == nil {
			values, err = m.w.Read(ctx, widened, m.side)
		}
		return values
	}
	last := m.side - 1
	for _, at := range [][2]int{{0, 0}, {0, last}, {last, 0}, {last, last}, {last / 3, last / 2}} {
		left, right, out := row(m.left, at[0]), row(m.right, at[1]), row(m.out, at[0])
		if err != nil {
			return err
		}
		var want float64
		for k := range left {
			want += float64(left[k]) * float64(right[k])
		}
		// The largest elements are about the square root of the side.
		if got := float64(out[at[1]]); !(math.Abs(got-want) <= m.Precision.Tolerance()*math.Sqrt(float64(m.side))) {
			return wrong("%w: in %v it has %.4g for %.4g", ErrOff, m.Precision, got, want)
		}
	}
	return nil
}

func (m *multiplication) batch(ctx context.Context, repeats int) (float64, driver.Milliseconds, error) {
	w, words := m.w, m.out.Bytes()/plan.WordBytes
	timed, after, checks := m.launches, []kernels.Launch{kernels.CountEqual(counter(w), m.out, m.first)}, 1
	if m.Side > 0 {
		timed, after, checks = slices.Concat(timed, after), nil, repeats
	}
	clearErr := cmp.Or(resetCounter(w), w.Driver.Zero(w.Stream, w.Address(m.out), m.out.Bytes()))
	took, timeErr := w.Time(ctx, repeat(repeats, func() error { return w.Run(timed...) }))
	countErr := w.Run(after...)
	missing, err := shortfall(ctx, w, checks*words)
	if err = cmp.Or(clearErr, timeErr, countErr, err); err == nil && missing > 0 {
		err = wrong("one %v product gave different results from one time to the next, in %s", m.Precision, text.Plural(missing, "word"))
	}
	return 2 * math.Pow(float64(m.side), 3) * float64(repeats), took, err
}
