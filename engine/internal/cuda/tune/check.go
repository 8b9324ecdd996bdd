package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// Check runs each call of a program that has fast kernels, at its real size, beside the plain
// kernels. It drops the kernels that fail, and checks those that take their places.
// It must be called on the GPU's thread.
func (t *Tuner) Check(ctx context.Context, program backend.Program) error {
	for {
		o, err := t.options(program)
		if err != nil || !o.checks {
			return err
		}
		problems, err := o.problems(program)
		if err != nil {
			return err
		}
		problems = slices.DeleteFunc(problems, func(p *problem) bool { return len(p.fastKernels()) == 0 || t.passed[p.checkKey()] })
		if len(problems) == 0 {
			return nil
		}
		var failures []failure
		err = t.withWorkbench(problems, func(w *workbench) (err error) {
			failures, err = t.checkAll(ctx, w, o.Precision, problems)
			return err
		})
		if err != nil || len(failures) == 0 {
			return err
		}
		t.drop(o.Precision, failures)
	}
}

func (p *problem) checkKey() string { return fmt.Sprint(p.key, p.fastKernels()) }

// tolerance is that of float32 for an output that only sums exact inputs into float32, such as batch norm's statistics or a token's loss.
func (p *problem) tolerance(precision dtype.Precision, output int) float64 {
	outputs := p.got
	if _, ok := p.op.(kernels.TokenLoss); ok { // nothing that it rounds goes into its other output
		outputs = outputs[output:][:1]
	}
	op, ok := p.op.(ops.Op)
	multiplies := p.isProduct || ok && slices.Contains(op.Signature().In, ops.Factor)
	if multiplies || slices.ContainsFunc(outputs, func(t *plan.Tensor) bool { return t.Type.IsHalf() }) {
		return precision.Tolerance()
	}
	return dtype.Full.Tolerance()
}

// beyondTolerance returns the first of the outputs' distances that is too large, or 0.
func (p *problem) beyondTolerance(precision dtype.Precision, distances []float64) float64 {
	for output, distance := range distances {
		if !(distance <= p.tolerance(precision, output)) {
			return distance
		}
	}
	return 0
}

// failure says that one of some kernels, or a whole module, cannot be used.
type failure struct {
	suspects []kernels.Kernel
	reason   string
}

func (t *Tuner) checkAll(ctx context.Context, w *workbench, precision dtype.Precision, problems []*problem) ([]failure, error) {
	if err := t.prove(ctx, w, precision.Storage()); err != nil {
		return nil, err
	}
	failures, err := w.loadAll(problems)
	if err != nil || len(failures) > 0 {
		return failures, err
	}
	for _, p := range problems {
		if err := w.prepare(ctx, p); err != nil {
			return nil, err
		}
		distances, rejected, err := w.try(ctx, p, p.builtin)
		if isFatal(rejected) {
			err = cmp.Or(err, rejected)
		}
		switch distance := p.beyondTolerance(precision, distances); {
		case isFatal(err):
			return nil, fmt.Errorf("checking %s, which --precision fp32 does not use: %w", p.fastKernels()[0].Name, err)
		case err != nil:
			return nil, err
		case rejected != nil:
			failures = append(failures, failure{p.fastKernels(), fmt.Sprintf("does not launch (%v)", rejected)})
		case distance != 0:
			failures = append(failures, failure{p.fastKernels(), describeDistance(distance)})
		default:
			t.passed[p.checkKey()] = true
			for _, kernel := range p.fastKernels() {
				t.trusted[kernel] = true
			}
		}
	}
	return failures, nil
}

func describeDistance(distance float64) string {
	if math.IsInf(distance, 0) || math.IsNaN(distance) {
		return "gave values that are not finite"
	}
	return fmt.Sprintf("was off by %.2g of its scale", distance)
}

// loadAll returns a failure for each module of fast kernels that the driver does not take.
func (w *workbench) loadAll(problems []*problem) (failures []failure, err error) {
	failed := make(map[string]bool)
	for _, p := range problems {
		for _, kernel := range p.fastKernels() {
			if failed[kernel.Module] {
				continue
			}
			if _, err := w.Function(kernel); isFatal(err) {
				return nil, err
			} else if err != nil {
				failed[kernel.Module] = true
				failures = append(failures, failure{[]kernels.Kernel{{Module: kernel.Module}}, fmt.Sprintf("does not load (%v)", err)})
			}
		}
	}
	return failures, nil
}

// isFatal says whether an error would meet any other kernel too.
func isFatal(err error) bool {
	failure, ok := errors.AsType[*driver.Error](err)
	return ok && (failure.Sticky() || failure.OutOfMemory())
}

// drop drops the suspects that have not passed another check, or all of them if they all have.
func (t *Tuner) drop(precision dtype.Precision, failures []failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.dropped[precision] == nil {
		t.dropped[precision] = kernels.Dropped{}
	}
	for _, f := range failures {
		culprits := slices.DeleteFunc(slices.Clone(f.suspects), func(k kernels.Kernel) bool { return t.trusted[k] })
		if len(culprits) == 0 {
			culprits = f.suspects
		}
		for _, kernel := range culprits {
			t.dropped[precision][kernel] = f.reason
		}
	}
}
