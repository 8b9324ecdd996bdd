package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/lib/cudnn"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

// The trials of cuDNN's algorithms against the built-in kernels, with kernels/trial.cu.

const (
	// Errors are shares of the largest element. TF32 keeps 10 bits of each operand,
	// so it errs by some 3e-4, and float32 by well under tf32Trace.
	tf32Tolerance, tf32Trace = 4e-3, 2e-5
	// Contenders take turns, since a GPU's clock climbs as it works. From
	// the second on, one that takes twice the best time drops out.
	trialTurns, turnRuns, dropOutRatio = 4, 2, 2
	// delayRounds take some 0.2 ms, in which the host queues a turn. So a turn is timed as a graph would run it.
	delayRounds = 100_000
	// mostCompareBlocks each leave two figures for each warp.
	mostCompareBlocks = 128
	summaryLen        = mostCompareBlocks * blockThreads / warpThreads * 2
)

// Once a program's trials have taken this long, each ends at its first right algorithm and has one turn. Tests shorten it.
var trialPatience = 15 * time.Second

// outcome is what a problem's trial showed.
type outcome struct {
	algorithm *cudnn.Algorithm // the fastest right one, or nil
	faster    bool             // than the built-in kernel
	rounds    bool             // to TF32, which cuDNN is only ever allowed to do
	failure   error            // of the first that failed or was wrong
}

// trial is a problem laid out on its own: two nodes that differ in their outputs.
type trial struct {
	problem
	ours, theirs *node
	builtin      []launch
	operands     tensors
	summary      *plan.Tensor
	elements     int
}

func (d *Device) newTrial(p problem) *trial {
	var lengths [3]int
	slot := slots[p.pass]
	lengths[slot.x], lengths[slot.filters], lengths[slot.y] = p.In.Len(), p.filtersLen(), p.Out.Len()
	t := &trial{problem: p}
	place := func(wanted bool, elements int) *plan.Tensor {
		if !wanted {
			return nil
		}
		tensor := &plan.Tensor{Offset: t.elements, Len: elements}
		t.elements += plan.Align(elements)
		return tensor
	}
	t.operands = tensors{place(true, lengths[1]), place(true, lengths[2]), place(p.biased, p.Out.C), place(p.gated, lengths[0])}
	t.summary = place(true, summaryLen)
	ours := node{Call: plan.Call{Op: p.op, In: t.operands}, gate: t.operands[3], biasGrad: place(p.biasGrad, p.Out.C)}
	theirs := ours
	ours.Out, theirs.Out = tensors{place(true, lengths[0])}, tensors{place(true, lengths[0])}
	work := place(true, 0) // last, since it grows
	ours.work, theirs.work = work, work
	t.ours, t.theirs = &ours, &theirs

	t.builtin, _ = d.launches(t.ours) // its error is compile's to report
	d.viaCuDNN(t.theirs, p, cudnn.Algorithm{})
	t.elements += plan.Align(work.Len)
	return t
}

// tune tries those of a program's problems that are new, in memory that it frees again.
func (d *Device) tune(ctx context.Context, program backend.Program) error {
	p, err := d.policy(program.Convolutions)
	if err != nil || p.handle == nil {
		return err
	}
	problems, err := p.problems(program)
	if err != nil {
		return err
	}
	var trials []*trial
	for _, posed := range problems {
		if _, tried := d.tuner.outcome(posed); !tried {
			trials = append(trials, d.newTrial(posed))
		}
	}
	if len(trials) > 0 {
		if err := d.do(func() error { return d.holdTrials(ctx, p.handle, trials) }); err != nil {
			return err
		}
	}
	_, err = d.Choice(program)
	return err
}

// track is where trials run, on the device's thread.
type track struct {
	device *Device
	queue
	memory     driver.Pointer
	pinned     []float32
	start, end driver.Event
	deadline   time.Time
}

func (d *Device) holdTrials(ctx context.Context, handle *cudnn.Handle, trials []*trial) (err error) {
	k := &track{device: d, queue: queue{driver: d.driver}, deadline: time.Now().Add(trialPatience)}
	defer func() { err = cmp.Or(err, k.free()) }()
	if err := k.createQueue(); err != nil {
		return err
	}
	if err := handle.Use(k.compute); err != nil {
		return err
	}
	k.start, k.end = k.flight(0).start, k.flight(0).end
	largest := slices.MaxFunc(trials, func(a, b *trial) int { return cmp.Compare(a.elements, b.elements) })
	if k.memory, err = k.driver.Alloc(4 * largest.elements); err != nil {
		return fmt.Errorf("allocating memory to try cuDNN in: %w", err)
	}
	if k.pinned, err = k.driver.AllocPinned(summaryLen); err != nil {
		return err
	}
	for _, t := range trials {
		conv, failure := handle.Describe(t.pass, t.Geometry, map[bool]dtype.Precision{true: dtype.TF32}[t.tf32])
		var o outcome // a shape that cuDNN cannot describe is left to the built-in kernels
		if failure == nil {
			if o, err = k.hold(ctx, t, conv.Algorithms(4*t.workspaceLen()), d.precedent(t.problem)); o.algorithm == nil {
				conv.Free()
			}
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		d.tuner.outcomes.Store(t.problem, o)
	}
	return nil
}

// precedent returns what a problem's trial showed on another GPU of this model, if it had a winner.
func (d *Device) precedent(p problem) *outcome {
	gpus, _ := devices() // this one is among them
	for _, other := range gpus {
		alike := other.properties.Name == d.properties.Name && other.properties.Multiprocessors == d.properties.Multiprocessors
		if o, _ := other.tuner.outcome(p); alike && o.algorithm != nil {
			return &o
		}
	}
	return nil
}

func (k *track) free() error {
	err := k.freeQueue()
	if k.memory != 0 {
		err = cmp.Or(err, k.driver.Free(k.memory))
	}
	if k.pinned != nil {
		err = cmp.Or(err, k.driver.FreePinned(k.pinned))
	}
	return err
}

// contender is a right way to solve a problem.
type contender struct {
	outcome
	launches []launch
	best     time.Duration
}

// hold checks each algorithm on random operands, and races the right ones with the built-in kernel.
// A precedent's winner is only checked, so that like GPUs are set up quickly and run the same kernels.
func (k *track) hold(ctx context.Context, t *trial, algorithms []cudnn.Algorithm, precedent *outcome) (outcome, error) {
	if precedent != nil {
		algorithms = slices.DeleteFunc(algorithms, func(a cudnn.Algorithm) bool { return a.String() != precedent.algorithm.String() })
	}
	var setUp []launch
	for seed, operand := range t.operands {
		if operand != nil {
			setUp = append(setUp, fill(operand, seed, 1))
		}
	}
	if err := k.run(append(setUp, t.builtin...)); err != nil {
		return outcome{}, err
	}
	tolerance := conform.Tolerance
	if t.tf32 {
		tolerance = tf32Tolerance
	}
	builtin := &contender{launches: t.builtin}
	field := []*contender{builtin}
	for _, algorithm := range algorithms {
		launches := k.device.viaCuDNN(t.theirs, t.problem, algorithm)
		// With NaNs in it, an algorithm cannot pass on what another has left.
		if err := k.run([]launch{fill(t.theirs.Out[0], 0, float32(math.NaN()))}); err != nil {
			return outcome{}, err
		}
		failure := k.run(launches)
		distance, err := k.distance(ctx, t)
		switch {
		case err != nil:
			return outcome{}, err
		case errors.Is(failure, errors.ErrUnsupported):
		case failure != nil:
			builtin.failure = cmp.Or(builtin.failure, failure)
		case !(distance <= tolerance):
			builtin.failure = cmp.Or(builtin.failure, fmt.Errorf("%v is off by %.2g of its scale", algorithm, distance))
		default:
			field = append(field, &contender{
				outcome: outcome{algorithm: &algorithm, rounds: t.tf32 && distance > tf32Trace}, launches: launches,
			})
		}
		if len(field) > 1 && k.late() {
			break
		}
	}
	if len(field) == 1 {
		return builtin.outcome, nil
	}
	if precedent != nil {
		field[1].faster = precedent.faster
		return field[1].outcome, nil
	}
	if err := k.race(ctx, t, field); err != nil {
		return outcome{}, err
	}
	winner := slices.MinFunc(field[1:], byTime)
	winner.faster = winner.best < builtin.best
	return winner.outcome, nil
}

func byTime(a, b *contender) int { return cmp.Compare(a.best, b.best) }

func (k *track) late() bool { return !time.Now().Before(k.deadline) }

// race gives each contender its best time.
func (k *track) race(ctx context.Context, t *trial, field []*contender) error {
	delay := []launch{newLaunch("trial_delay", 1, tensors{t.summary}, uint32(delayRounds))}
	field = slices.Clone(field)
	for turn := 0; turn == 0 || turn < trialTurns && len(field) > 1 && !k.late(); turn++ {
		for _, c := range field {
			err := cmp.Or(k.run(delay), k.driver.Record(k.compute, k.start), k.run(slices.Repeat(c.launches, turnRuns)))
			if err = cmp.Or(err, k.finish(ctx)); err != nil {
				return err
			}
			took, err := k.driver.Elapsed(k.start, k.end)
			if err != nil {
				return err
			}
			if turn == 0 || took < c.best {
				c.best = took
			}
		}
		best := slices.MinFunc(field, byTime).best
		field = slices.DeleteFunc(field, func(c *contender) bool { return turn > 0 && c.best > dropOutRatio*best })
	}
	return nil
}

// distance is conform.Distance from cuDNN's output to ours.
func (k *track) distance(ctx context.Context, t *trial) (float64, error) {
	got, want := t.theirs.Out[0], t.ours.Out[0]
	blocks := min(ceilDiv(got.Len, 16*blockThreads), mostCompareBlocks)
	summary := k.pinned[:summaryLen/mostCompareBlocks*blocks]
	err := cmp.Or(
		k.run([]launch{newLaunch("trial_compare", blocks, tensors{t.summary, got, want}, uint32(got.Len))}),
		k.driver.Download(k.compute, summary, k.address(t.summary)),
		k.finish(ctx))
	if err != nil {
		return 0, err
	}
	var difference, scale float64
	for pair := range slices.Chunk(summary, 2) {
		difference, scale = max(difference, float64(pair[0])), max(scale, float64(pair[1]))
	}
	// The operands' scale is 1, and a ReLU or a gate may leave nothing of a small output.
	return difference / max(scale, 1), nil
}

func fill(tensor *plan.Tensor, seed int, scale float32) launch {
	return newLaunch("trial_fill", ceilDiv(tensor.Len, blockThreads), tensors{tensor}, struct {
		elements, seed uint32
		scale          float32
	}{uint32(tensor.Len), uint32(seed), scale})
}

func (k *track) address(t *plan.Tensor) driver.Pointer {
	if t == nil {
		return 0
	}
	return k.memory + driver.Pointer(4*t.Offset)
}

func (k *track) run(launches []launch) error {
	for _, l := range launches {
		if err := l.bind(k.device, k.address); err != nil {
			return err
		}
		if err := l.run(k.driver, k.compute); err != nil {
			return err
		}
	}
	return nil
}

// finish marks the end of what is queued, and waits for it.
func (k *track) finish(ctx context.Context) error {
	if err := k.driver.Record(k.compute, k.end); err != nil {
		return err
	}
	return cmp.Or(k.waitFor(ctx, k.end), ctx.Err())
}
