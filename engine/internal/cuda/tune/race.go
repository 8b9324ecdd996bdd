package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/awake"
)

const (
	// TF32 errs by some 3e-4 of a tensor's largest value, and float32 by well under tf32Trace.
	tf32Trace = 2e-5
	// Candidates are timed in turn, since a GPU's clock climbs as it works. From
	// the second round on, one that takes dropOutRatio times the best time drops out.
	raceRounds, dropOutRatio = 4, 2
)

// raceBudget limits a program's races. Once they have taken this long, each takes its first right algorithm, for one round. Tests shorten it.
var raceBudget = 15 * time.Second

// errDeclined is the answer of a library that has no algorithm for a problem.
var errDeclined = errors.New("it offers no algorithm")

// race is what the libraries made of one problem.
type race struct {
	winner *algorithm // the fastest right one, or nil
	faster bool       // than the built-in kernels
	rounds bool       // it is less exact than float32
	// answers has each library that was tried, by name: nil if it had a right algorithm, or else its first failure.
	answers map[string]error
}

func (t *Tuner) race(key string) (result race, run bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	result, run = t.races[key]
	return result, run
}

func (o options) takes(result race) bool {
	return result.winner != nil && (result.faster || o.use >= backend.PreferLibraries)
}

// raceAll runs the races that a program has and no earlier one had.
func (t *Tuner) raceAll(ctx context.Context, program backend.Program) error {
	o, err := t.options(program)
	if err != nil || len(o.usableLibraries()) == 0 {
		return err
	}
	problems, err := o.problems(program)
	problems = slices.DeleteFunc(problems, func(p *problem) bool {
		_, run := t.race(p.key)
		return run || len(p.libraries) == 0
	})
	if err != nil || len(problems) == 0 {
		return err
	}
	return t.withWorkbench(problems, func(w *workbench) error {
		if err := t.prove(ctx, w, o.Precision.Storage()); err != nil {
			return err
		}
		r := racer{workbench: w, precision: o.libraryPrecision, deadline: awake.Now().Add(raceBudget)}
		for _, p := range problems {
			result, err := r.run(ctx, p, t.precedent(p.key))
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			t.mu.Lock()
			t.races[p.key] = result
			t.mu.Unlock()
		}
		return nil
	})
}

// precedent returns the same race on another GPU of this model, if it had a winner.
func (t *Tuner) precedent(key string) *race {
	tuners, _ := All() // this one is among them
	for _, other := range tuners {
		theirs, ours := other.GPU.Properties, t.GPU.Properties
		if result, _ := other.race(key); result.winner != nil && theirs.Name == ours.Name && theirs.Multiprocessors == ours.Multiprocessors {
			return &result
		}
	}
	return nil
}

type racer struct {
	*workbench
	precision dtype.Precision
	deadline  time.Time
}

func (r racer) late() bool { return !awake.Now().Before(r.deadline) }

// candidate is a right way to compute a problem.
type candidate struct {
	algorithm *algorithm // nil for the built-in kernels
	rounds    bool
	launches  []kernels.Launch
	best      driver.Milliseconds
}

// run checks the libraries' algorithms, and times the right ones beside the built-in kernels.
// A precedent's winner is only checked, so that like GPUs are set up quickly and run the same kernels.
func (r racer) run(ctx context.Context, p *problem, precedent *race) (result race, err error) {
	if err := r.prepare(ctx, p); err != nil {
		return result, err
	}
	result.answers = make(map[string]error)
	var right []*candidate
	for _, l := range p.libraries {
		if precedent != nil && l.name != precedent.winner.library.name || len(right) > 0 && r.late() {
			continue
		}
		algorithms, free := l.offer(r.Stream, p.product, r.precision)
		defer func() {
			if result.winner == nil || result.winner.library != l {
				free()
			}
		}()
		if precedent != nil {
			algorithms = slices.DeleteFunc(algorithms, func(a algorithm) bool { return a.name != precedent.winner.name })
		}
		passed, answer, err := r.checkAlgorithms(ctx, p, algorithms)
		if err != nil {
			return result, err
		}
		right, result.answers[l.name] = append(right, passed...), answer
	}
	if len(right) == 0 {
		return result, nil
	}
	if precedent != nil {
		result.winner, result.rounds, result.faster = right[0].algorithm, right[0].rounds, precedent.faster
		return result, nil
	}
	builtin := &candidate{launches: p.builtin}
	if err := r.timeAll(ctx, append([]*candidate{builtin}, right...)); err != nil {
		return result, err
	}
	winner := slices.MinFunc(right, byTime)
	result.winner, result.rounds, result.faster = winner.algorithm, winner.rounds, winner.best < builtin.best
	return result, nil
}

// checkAlgorithms returns those of one library's algorithms that are right, and its answer.
func (r racer) checkAlgorithms(ctx context.Context, p *problem, algorithms []algorithm) (right []*candidate, answer, err error) {
	for _, a := range algorithms {
		launches := p.viaLibrary.launches(a)
		distances, rejected, err := r.try(ctx, p, launches)
		if err != nil {
			return nil, nil, err
		}
		switch distance := slices.Max(distances); {
		case errors.Is(rejected, errors.ErrUnsupported):
		case rejected != nil:
			answer = cmp.Or(answer, rejected)
		case !(distance <= r.precision.Tolerance()):
			answer = cmp.Or(answer, fmt.Errorf("%s %s", a.name, describeDistance(distance)))
		default:
			right = append(right, &candidate{algorithm: &a, rounds: r.precision != dtype.Full && distance > tf32Trace, launches: launches})
		}
		if len(right) > 0 && r.late() {
			break
		}
	}
	if len(right) > 0 {
		return right, nil, nil
	}
	return nil, cmp.Or(answer, errDeclined), nil
}

func byTime(a, b *candidate) int { return cmp.Compare(a.best, b.best) }

// timeAll gives each candidate its best time.
func (r racer) timeAll(ctx context.Context, candidates []*candidate) error {
	for round := 0; round == 0 || round < raceRounds && len(candidates) > 1 && !r.late(); round++ {
		for _, c := range candidates {
			took, err := r.time(ctx, c.launches)
			if err != nil {
				return err
			}
			if round == 0 || took < c.best {
				c.best = took
			}
		}
		best := slices.MinFunc(candidates, byTime).best
		candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return round > 0 && c.best > dropOutRatio*best })
	}
	return nil
}
