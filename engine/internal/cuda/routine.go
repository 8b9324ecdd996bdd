package cuda

import (
	"cmp"
	"context"
	"sync"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// routine is a pass as one session runs it.
type routine struct {
	*pass
	gather []launch     // comes before the body, if the session holds a store
	graph  driver.Graph // nil until it is captured
}

// compiling keeps replicas from building the graphs of their one model at once.
var compiling sync.Mutex

// routine returns a pass, compiling it if this is its first use.
func (s *session) routine(ctx context.Context, key plan.Pass) (*routine, error) {
	if r := s.passes[key]; r != nil {
		return r, nil
	}
	if err := s.waitUntil(ctx, 0); err != nil {
		return nil, err
	}
	p, err := s.compile(ctx, key)
	if err != nil {
		return nil, err
	}
	s.passes[key] = &routine{pass: p}
	// Once memory has moved, every pass must follow it.
	return s.passes[key], s.prepare(context.WithoutCancel(ctx), p.sizes)
}

func (s *session) compile(ctx context.Context, key plan.Pass) (*pass, error) {
	if key.Batch == 0 {
		return s.emptyPass(ctx, key.Mode)
	}
	compiling.Lock()
	defer compiling.Unlock()
	return s.device.compile(s.program, key)
}

// emptyPass is that of a replica with no share of a batch. It adds zeros to the sums, and takes the same update.
func (s *session) emptyPass(ctx context.Context, mode plan.Mode) (*pass, error) {
	sibling, err := s.routine(ctx, plan.Pass{Mode: mode, Batch: max(largestBatch(s.program, mode), 1)})
	if err != nil {
		return nil, err
	}
	p := &pass{update: sibling.update}
	for _, space := range []plan.Space{plan.Results, plan.Grads} {
		if elements := sibling.sizes[space]; elements > 0 {
			fill := newLaunch("", 0, tensors{{Space: space, Len: elements}}, nil)
			fill.call = func(stream driver.Stream, at []driver.Pointer) error { return s.driver.Zero(stream, at[0], 4*elements) }
			p.body, p.cost = append(p.body, fill), p.cost+fill.cost
		}
	}
	return p, nil
}

// prepare makes the memory hold these sizes, and binds every pass to it. Nothing may be under way.
func (s *session) prepare(ctx context.Context, sizes plan.Sizes) error {
	if err := cmp.Or(s.freeGraphs(), s.grow(s.driver, s.compute, sizes)); err != nil {
		return err
	}
	for key, r := range s.passes {
		r.gather = s.gather(key.Batch)
		for _, launches := range [][]launch{r.gather, r.body, r.update} {
			for i := range launches {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := launches[i].bind(s.device, s.address); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// asGraph holds once a pass has been timed, by when the driver and the libraries have loaded all that it needs.
//
// If the driver fails at a graph, nothing has run, and the session makes direct
// launches from then on: a fault that is not the graph's own shows again there.
func (s *session) asGraph(r *routine) bool {
	return s.graphProblem == "" && r.took > 0 && r.took <= longPass
}

// splitUpdate returns a routine's update as a part of its graph, or else as what follows it.
func (s *session) splitUpdate(r *routine) (inside, after []launch) {
	if s.replica {
		return nil, r.update
	}
	return r.update, nil
}

// capture makes a routine's graph, if it is to have one.
func (s *session) capture(r *routine) {
	if r.graph != nil || !s.asGraph(r) {
		return
	}
	if s.graphs == nil {
		s.graphProblem = "the cu binding has no graphs; build without `-tags cu`"
		return
	}
	update, _ := s.splitUpdate(r)
	var err error
	if r.graph, err = s.graphs.Capture(s.compute, func() error { return s.launch(r.gather, r.body, update) }); err != nil {
		s.graphProblem = err.Error()
	}
}

// replay queues the graph that capture has made, and says whether it did.
func (s *session) replay(r *routine) bool {
	if !s.asGraph(r) {
		return false
	}
	err := s.graphs.Replay(s.compute, r.graph)
	if err != nil {
		s.graphProblem = err.Error()
	}
	return err == nil
}

func (s *session) freeGraphs() (err error) {
	for _, r := range s.passes {
		if r.graph != nil {
			err = cmp.Or(err, s.graphs.FreeGraph(r.graph))
			r.graph = nil
		}
	}
	return err
}

// largestBatch is 0 if the program has no pass in this mode.
func largestBatch(program backend.Program, mode plan.Mode) (largest int) {
	for _, key := range program.Passes {
		if key.Mode == mode {
			largest = max(largest, key.Batch)
		}
	}
	return largest
}
