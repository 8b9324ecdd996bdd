package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

const (
	// proofElements is no multiple of what a thread takes.
	proofElements = 1003
	proofTensors  = 5
	proofSpacing  = 1024 * plan.WordBytes
	proofBytes    = proofTensors * proofSpacing
)

// prove has the host check the kernels that all other checks rest on: those that fill, cast and compare tensors of one type.
func (t *Tuner) prove(ctx context.Context, w *workbench, element dtype.Type) error {
	if t.proven[element] {
		return nil
	}
	var placed int
	tensor := func(element dtype.Type) *plan.Tensor {
		placed++
		return &plan.Tensor{Offset: (placed - 1) * proofSpacing, Type: element, Dims: ops.Dims{proofElements}}
	}
	source, widened := tensor(dtype.F32), tensor(dtype.F32)
	cast, same, other := tensor(element), tensor(element), tensor(element)
	err := w.Run(
		kernels.Fill(source, 1, 0, 1), kernels.Cast(cast, source), kernels.Cast(widened, cast),
		kernels.Fill(same, 1, 0, 1), kernels.Fill(other, 2, 0, 1))
	if err != nil {
		return err
	}
	values, errValues := w.Read(ctx, source, proofElements)
	roundTrip, errRoundTrip := w.Read(ctx, widened, proofElements)
	none, scale, errSame := w.Compare(ctx, same, cast)
	large, _, errOther := w.Compare(ctx, other, cast)
	if err := cmp.Or(errValues, errRoundTrip, errSame, errOther); err != nil {
		return err
	}
	rounds := slices.EqualFunc(roundTrip, values, func(got, value float32) bool { return got == element.Round(value) })
	if !rounds || none != 0 || !(large > 1) || math.Abs(scale-1) > 0.05 {
		return fmt.Errorf("%s gives wrong numbers when it only fills, copies and compares %v values; "+
			"run `gpubench-tui selftest`, and try another driver or machine", w.Name(), element)
	}
	t.proven[element] = true
	return nil
}
