package tune

import (
	"slices"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/cublaslt"
	"gpubench-tui/engine/internal/cuda/lib/cudnn"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/nvlib"
)

// product is a convolution or one of its gradients, which is what a library can take over.
type product struct {
	pass cudnn.Pass
	ops.Geometry
	onto bool // it is added to what the output holds
}

func productOf(c *kernels.Call) (product, bool) {
	switch op := c.Op.(type) {
	case ops.Conv:
		return product{pass: cudnn.Forward, Geometry: op.Geometry}, true
	case ops.ConvInputGrad:
		return product{pass: cudnn.InputGrad, Geometry: op.Geometry}, true
	case ops.ConvFilterGrad:
		return product{pass: cudnn.FilterGrad, Geometry: op.Geometry}, true
	case kernels.FilterGradOnto:
		return product{pass: cudnn.FilterGrad, Geometry: op.Geometry, onto: true}, true
	}
	return product{}, false
}

// workspaceBytes is what a library may use: room for the operands in another layout or
// as Winograd's tiles, for split sums of the filters, and for its tables of offsets.
func (p product) workspaceBytes(element dtype.Type) int {
	const tables, mostSplitSums, most = 1 << 20, 64 << 20, 1 << 30
	filters := p.FilterDims().Len()
	operands := (p.In.Len() + p.Out.Len() + filters) * element.Bytes()
	return min(plan.Align(3*operands+min(64*filters*plan.WordBytes, mostSplitSums)+tables), most)
}

// The libraries' names.
const cuDNN, cuBLASLt = "cuDNN", "cuBLASLt"

// library is one of NVIDIA's libraries on one GPU.
type library struct {
	name, version string
	noun          string // for what it computes
	repair        string // the remedy if it fails
	unusable      error  // with its remedy

	takes func(product) bool
	// offer lists algorithms, the likeliest first, which last until free is called. It has none for a product that it cannot describe.
	offer func(driver.Stream, product, dtype.Precision) (algorithms []algorithm, free func())
}

// algorithm is one way in which a library computes a product.
type algorithm struct {
	library *library
	name    string
	// run takes the addresses of the output, the call's first two inputs and the workspace.
	run kernels.LibraryCall
	// roundsFilterGrad says that it writes a filter gradient in the activations' type.
	roundsFilterGrad bool
}

// startLibraries returns cuDNN and then cuBLASLt.
func (t *Tuner) startLibraries() ([]*library, error) {
	t.starting.Lock()
	defer t.starting.Unlock()
	if t.libraries != nil {
		return t.libraries, nil
	}
	err := t.GPU.Do(func() error {
		t.libraries = []*library{startCuDNN(t.GPU.Properties), startCuBLASLt(t.GPU.Properties)}
		return nil
	})
	return t.libraries, err
}

func (o options) usableLibraries() []*library {
	return slices.DeleteFunc(slices.Clone(o.libraries), func(l *library) bool { return l.unusable != nil })
}

func (o options) librariesFor(p product) []*library {
	return slices.DeleteFunc(o.usableLibraries(), func(l *library) bool { return !l.takes(p) })
}

func startCuDNN(properties driver.Properties) *library {
	handle, err := cudnn.Open(properties)
	l := &library{name: cuDNN, noun: "convolutions", repair: nvlib.RepairCuDNN, unusable: err}
	if err != nil {
		return l
	}
	l.version, l.takes = handle.Version, func(p product) bool { return !p.onto } // it would keep the sum in half precision
	l.offer = func(stream driver.Stream, p product, precision dtype.Precision) (algorithms []algorithm, free func()) {
		if handle.Use(stream) != nil {
			return nil, func() {}
		}
		conv, err := handle.Describe(p.pass, p.Geometry, precision)
		if err != nil {
			return nil, func() {}
		}
		// Where X, Filters and Y are among the output and the two inputs.
		place := [...][3]int{cudnn.Forward: {1, 2, 0}, cudnn.InputGrad: {0, 2, 1}, cudnn.FilterGrad: {1, 0, 2}}[p.pass]
		for _, a := range conv.Algorithms(p.workspaceBytes(precision.Storage())) {
			run := func(stream driver.Stream, at []driver.Pointer) error {
				return a.Run(stream, cudnn.Operands{X: at[place[0]], Filters: at[place[1]], Y: at[place[2]], Workspace: at[3]})
			}
			algorithms = append(algorithms, algorithm{library: l, name: a.String(), run: run, roundsFilterGrad: true})
		}
		return algorithms, conv.Free
	}
	return l
}

// startCuBLASLt takes dense layers and the 1x1 convolutions that are plain matrix products too.
func startCuBLASLt(properties driver.Properties) *library {
	handle, err := cublaslt.Open(properties)
	l := &library{name: cuBLASLt, noun: "matrix products", repair: nvlib.RepairCuBLASLt, unusable: err}
	if err != nil {
		return l
	}
	l.version, l.takes = handle.Version, func(p product) bool { return p.Window == ops.Square(1, 1, 0) }
	l.offer = func(_ driver.Stream, p product, precision dtype.Precision) (algorithms []algorithm, free func()) {
		pixels, left, right := p.Out.Pixels(), 1, 2
		var m cublaslt.Product
		switch p.pass {
		case cudnn.Forward: // x·wᵀ
			m = cublaslt.Product{Rows: pixels, Columns: p.Out.C, Depth: p.In.C, TransposeB: true, Out: precision.Storage()}
		case cudnn.InputGrad: // dy·w
			m = cublaslt.Product{Rows: pixels, Columns: p.In.C, Depth: p.Out.C, Out: precision.Storage()}
		case cudnn.FilterGrad: // dyᵀ·x
			m, left, right = cublaslt.Product{Rows: p.Out.C, Columns: p.In.C, Depth: pixels, TransposeA: true, Out: dtype.F32}, 2, 1
		}
		m.Precision, m.Onto = precision, p.onto
		matmul, err := handle.Describe(m)
		if err != nil {
			return nil, func() {}
		}
		for _, a := range matmul.Algorithms(p.workspaceBytes(precision.Storage())) {
			run := func(stream driver.Stream, at []driver.Pointer) error {
				return a.Run(stream, cublaslt.Operands{A: at[left], B: at[right], C: at[0], Workspace: at[3]})
			}
			algorithms = append(algorithms, algorithm{library: l, name: a.String(), run: run})
		}
		return algorithms, matmul.Free
	}
	return l
}

// libraryCall is a call with the scratch that any algorithm may need.
type libraryCall struct {
	out, first, second, workspace *plan.Tensor
	// halfOut is for a filter gradient that comes in half precision.
	halfOut  *plan.Tensor
	cost     float64
	epilogue []kernels.Launch
}

func (o options) newLibraryCall(c *kernels.Call, p product) libraryCall {
	storage := o.Precision.Storage()
	l := libraryCall{
		out: c.Out[0], first: c.In[0], second: c.In[1], workspace: c.Workspace(p.workspaceBytes(storage) / plan.WordBytes),
		cost: o.ProductCost(float64(p.Out.Pixels()) * float64(p.FilterDims().Len())), epilogue: o.Epilogue(c),
	}
	if l.out.Type != storage && !p.onto {
		l.halfOut = c.NewScratch(storage, l.out.Dims...)
	}
	return l
}

func (l libraryCall) launches(a algorithm) []kernels.Launch {
	launches := []kernels.Launch{{Tensors: kernels.Tensors{l.out, l.first, l.second, l.workspace}, Cost: l.cost, Library: a.run}}
	if l.halfOut != nil && a.roundsFilterGrad {
		launches[0].Tensors[0] = l.halfOut
		launches = append(launches, kernels.Cast(l.out, l.halfOut))
	}
	return append(launches, l.epilogue...)
}
