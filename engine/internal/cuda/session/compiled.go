package session

import (
	"cmp"
	"context"
	"sync"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/cuda/lower"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

// compiledPass is a pass as one session runs it.
type compiledPass struct {
	*lower.Compiled
	cost   float64
	gather []kernels.Launch // comes before the body, if the session holds the dataset
	graph  driver.Graph     // nil until it is captured
	took   time.Duration    // when it last ran; 0 until then
}

func newPass(compiled *lower.Compiled) *compiledPass {
	return &compiledPass{Compiled: compiled, cost: compiled.Cost()}
}

// compileAll returns a program's passes, and a layout that holds each of them.
func compileAll(ctx context.Context, tuner *tune.Tuner, program backend.Program) (map[plan.Pass]*compiledPass, layout, error) {
	passes, all := make(map[plan.Pass]*compiledPass), layout{sizes: program.Model.Sizes}
	all.sizes[plan.Scaler] = optim.ScalerLen * plan.WordBytes // Open sets it, for passes that come later too
	for _, key := range program.Passes {
		if err := ctx.Err(); err != nil {
			return nil, all, err
		}
		compiled, err := tuner.Compile(program, key)
		if err != nil {
			return nil, all, err
		}
		passes[key] = newPass(compiled)
		all.cover(layout{compiled.Sizes, key.Batch})
	}
	return passes, all, nil
}

// pass returns a compiled pass. One that the program did not list is compiled when it is first used.
func (s *Session) pass(ctx context.Context, key plan.Pass) (*compiledPass, error) {
	if p := s.passes[key]; p != nil {
		return p, nil
	}
	if err := s.waitUntil(ctx, 0); err != nil {
		return nil, err
	}
	var needed layout
	compiled, err := s.compile(ctx, key)
	if err == nil {
		s.passes[key], needed = newPass(compiled), layout{compiled.Sizes, key.Batch}
	}
	// Memory may have moved, even if that failed, and every pass must follow it.
	return s.passes[key], cmp.Or(err, s.prepare(context.WithoutCancel(ctx), needed))
}

// compiling keeps replicas from building the graphs of their one model at once.
var compiling sync.Mutex

func (s *Session) compile(ctx context.Context, key plan.Pass) (*lower.Compiled, error) {
	if key.Batch == 0 {
		return s.emptyPass(ctx, key)
	}
	compiling.Lock()
	defer compiling.Unlock()
	program := s.program
	program.Passes = []plan.Pass{key}
	// The arena holds nothing between steps, so the checks can have its memory.
	if err := cmp.Or(s.spaces[plan.Arena].free(s.driver), s.tuner.Check(ctx, program)); err != nil {
		return nil, err
	}
	return s.tuner.Compile(program, key)
}

// emptyPass is the pass of a replica with no share of a batch. It adds zeros to the sums, and takes the same update.
func (s *Session) emptyPass(ctx context.Context, key plan.Pass) (*lower.Compiled, error) {
	key.Batch = max(s.program.LargestBatch(key.Mode), 1)
	full, err := s.pass(ctx, key)
	if err != nil {
		return nil, err
	}
	empty := &lower.Compiled{Update: full.Update}
	for _, space := range []plan.Space{plan.Results, plan.Grads} {
		if full.Sizes[space] > 0 {
			empty.Body = append(empty.Body, kernels.Zero(full.Sizes.Whole(space)))
		}
	}
	return empty, nil
}

// prepare makes the memory hold this layout too, and binds every pass to it. No step may be in flight.
func (s *Session) prepare(ctx context.Context, needed layout) error {
	if err := cmp.Or(s.freeGraphs(), s.grow(s.driver, s.compute, needed)); err != nil {
		return err
	}
	for key, p := range s.passes {
		p.gather = s.gather(key.Batch)
		for _, launches := range [][]kernels.Launch{p.gather, p.Body, p.Update} {
			for i := range launches {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := launches[i].Bind(s.gpu, s.address); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
