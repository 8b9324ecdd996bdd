package cpu

import (
	"fmt"
	"reflect"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

// phase is tasks that may run at once. All end before the next phase starts.
type phase struct {
	layer string
	op    any
	tasks int
	do    func(w *worker, task int)
	// packs says that the phase's results depend on the weights alone.
	packs bool
}

// compile returns the phases of a pass, and the memory that they need.
func (d *Device) compile(program backend.Program, pass plan.Pass) ([]phase, plan.Sizes, error) {
	if program.Precision != dtype.Full {
		return nil, plan.Sizes{}, fmt.Errorf("the CPU has no kernels for %v", program.Precision)
	}
	p, err := program.Plan(pass)
	if err != nil {
		return nil, plan.Sizes{}, err
	}
	if _, known := optimizerKernels[program.Optimizer.Kind]; !known && pass.Mode == plan.Train {
		return nil, plan.Sizes{}, fmt.Errorf("the CPU has no kernel for the optimizer %q", program.Optimizer.Kind)
	}
	if fuse(p); program.Model.Transformer != nil {
		fuseProjections(p)
	}
	var phases []phase
	var packed []*plan.Tensor
	for i := range p.Calls {
		call := &p.Calls[i]
		c := compiler{Device: d, program: &program, mode: pass.Mode, call: call, fused: call.Op.(fused), out: call.Out[0]}
		compile := compilers[reflect.TypeOf(c.op)]
		if compile == nil {
			return nil, plan.Sizes{}, fmt.Errorf("layer %s: the CPU has no kernel for %T", call.Layer, c.op)
		}
		compile(&c)
		phases = append(phases, c.phases...)
		packed = append(packed, c.weights...)
		call.Out = append(call.Out, c.weights...)
	}
	if pass.Mode == plan.Infer { // packed weights last from one pass to the next
		p.Calls = slices.Concat([]plan.Call{{Out: packed}}, p.Calls, []plan.Call{{In: packed}})
	}
	p.Place()
	if p.Sizes[plan.Cache] > 0 {
		p.Sizes[plan.Cache] += lineLen * floatBytes // for cachedAttention to read past the last value
	}
	p.Sizes[plan.Input] = 0 // the batch is read where the caller has it
	return phases, p.Sizes, nil
}

// compiler turns one call into phases.
type compiler struct {
	*Device
	fused
	program *backend.Program
	mode    plan.Mode
	call    *plan.Call
	out     *plan.Tensor
	phases  []phase
	weights []*plan.Tensor // packed
}

func (c *compiler) phase(tasks int, do func(w *worker, task int)) {
	c.phases = append(c.phases, phase{layer: c.call.Layer, op: c.op, tasks: tasks, do: do})
}

// finer halves the pieces of some cuts, the largest first and none below least,
// until there are enough tasks for the threads. No sum may run along any of them.
func (c *compiler) finer(tasksPerPiece, least int, cuts ...*cut) {
	for {
		tasks, largest := tasksPerPiece, cuts[0]
		for _, next := range cuts {
			if tasks *= next.pieces(); next.size > largest.size {
				largest = next
			}
		}
		if tasks >= c.threads*leastTasksPerThread || largest.size <= least {
			return
		}
		largest.size = roundUp(ceilDiv(largest.size, 2), least)
	}
}

// over adds a phase with a task for each piece.
func (c *compiler) over(pieces cut, do func(w *worker, first, length int)) {
	c.phase(pieces.pieces(), func(w *worker, task int) {
		first, length := pieces.piece(task)
		do(w, first, length)
	})
}

// scratch returns memory that lasts through this call's phases.
func (c *compiler) scratch(elements int) *plan.Tensor {
	t := plan.Scratch(elements)
	c.call.Out = append(c.call.Out, t)
	return t
}

// packed returns memory for what a packing phase works out.
func (c *compiler) packed(elements int) *plan.Tensor {
	t := plan.Scratch(elements)
	c.weights = append(c.weights, t)
	return t
}

// packing adds a phase that prediction repeats only when the weights may have changed.
func (c *compiler) packing(tasks int, do func(w *worker, task int)) {
	c.phase(tasks, do)
	c.phases[len(c.phases)-1].packs = true
}

// overwrite lets the output take an input's memory, if this is the last use of that.
func (c *compiler) overwrite(input *plan.Tensor) {
	c.call.In, c.call.InPlace = append([]*plan.Tensor{input}, c.call.In...), true
}
