package tune

import (
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lower"
	"gpubench-tui/engine/internal/plan"
)

// problem is one of a program's calls, laid out on tensors of its own to be checked or raced.
type problem struct {
	key string
	// The plain launches write want, and all the others got.
	in, got, want  kernels.Tensors
	builtin, plain []kernels.Launch
	bytes          int
	// Indices in in, or -1: step is that of the ops.Step, and updated has, for each output, that of the input it overwrites.
	step    int
	updated []int

	op         any
	product    product
	isProduct  bool
	libraries  []*library // that take it
	viaLibrary libraryCall
}

// problems lists the calls of a program that have a fast kernel or a library. Equal ones are listed once.
func (o options) problems(program backend.Program) (problems []*problem, err error) {
	seen := make(map[string]bool)
	for _, pass := range program.Passes {
		lowered, err := program.Plan(pass)
		if err != nil {
			return nil, err
		}
		for _, c := range lower.Fuse(program, lowered) {
			if key := o.key(c); !seen[key] {
				seen[key] = true
				if p := o.newProblem(c); len(p.libraries) > 0 || o.checks && len(p.fastKernels()) > 0 {
					problems = append(problems, p)
				}
			}
		}
	}
	return problems, nil
}

func (o options) newProblem(c *kernels.Call) *problem {
	p := &problem{key: o.key(c), op: c.Op, in: fresh(c.In), got: fresh(c.Out), want: fresh(c.Out)}
	p.step = slices.IndexFunc(c.In, func(t *plan.Tensor) bool { return t.Space == plan.Step })
	for _, out := range c.Out {
		p.updated = append(p.updated, c.Updates(out))
	}
	subject, twin := c.With(p.inputs(p.got), p.got), c.With(p.inputs(p.want), p.want)
	var err error
	if p.builtin, err = o.Launches(subject); err != nil { // Compile reports it
		return p
	}
	if p.product, p.isProduct = productOf(c); p.isProduct {
		p.libraries = o.librariesFor(p.product)
	}
	if len(p.libraries) > 0 {
		p.viaLibrary = o.newLibraryCall(subject, p.product)
	}
	p.plain = o.Plain(twin)

	lasting := slices.Concat(subject.In, p.got, p.want)
	layout := plan.Plan{Calls: []plan.Call{{Out: lasting}, {Out: subject.Scratch}, {Out: twin.Scratch}, {In: lasting}}}
	layout.Place()
	p.bytes = layout.Sizes[plan.Arena]
	return p
}

// inputs returns those of the call that has these outputs.
func (p *problem) inputs(outputs kernels.Tensors) kernels.Tensors {
	in := slices.Clone(p.in)
	for out, input := range p.updated {
		if input >= 0 {
			in[input] = outputs[out]
		}
	}
	return in
}

// fresh returns new tensors of the same types and sizes.
func fresh(like kernels.Tensors) (tensors kernels.Tensors) {
	for _, t := range like {
		tensors = append(tensors, plan.New(t.Type, t.Dims...))
	}
	return tensors
}

func (p *problem) fastKernels() (fast []kernels.Kernel) {
	for _, l := range p.builtin {
		if l.Kernel.Fast && !slices.Contains(fast, l.Kernel) {
			fast = append(fast, l.Kernel)
		}
	}
	return fast
}

// mostBytes is the memory of a workbench for these problems.
func mostBytes(problems []*problem) (most int) {
	for _, p := range problems {
		most = max(most, p.bytes, proofBytes)
	}
	return most
}
