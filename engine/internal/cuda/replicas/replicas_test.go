package replicas

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/nccl"
	"gpubench-tui/engine/internal/cuda/lower"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
)

var must = cudatest.Must

func card(t *testing.T, ordinal int) *gpu.GPU {
	gpus, err := gpu.All()
	must(t, err)
	return gpus[ordinal]
}

func openPair(ctx context.Context, t *testing.T, program backend.Program) (*Set, error) {
	tuners, err := tune.All()
	must(t, errors.Join(err, nccl.Load()))
	return Open(ctx, tuners, program)
}

// openWithOneGraph returns a pair whose second GPU, and only that, will replay its next step as a graph.
func openWithOneGraph(t *testing.T) *Set {
	cudatest.FixTimes(card(t, 0), 0)
	cudatest.FixTimes(card(t, 1), time.Millisecond)
	both, err := openPair(t.Context(), t, cudatest.Dropout(t))
	must(t, err)
	_, err = backend.Do(t.Context(), both, cudatest.Step(both.program, 2*cudatest.SmallBatch))
	must(t, err)
	return both
}

func synchronize(r *replica) error {
	stream, _, _ := r.Gradients()
	return r.GPU().Driver.Synchronize(stream)
}

func TestAStopNeverLeavesReplicasOutOfStep(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	spies, program := []*cudatest.Spy{cudatest.Watch(card(t, 0)), cudatest.Watch(card(t, 1))}, cudatest.Small(t)
	cudatest.FixTimes(card(t, 1), 0) // a step whose time is not known is paced
	b, err := openPair(t.Context(), t, program)
	must(t, err)
	replicas, work := b.replicas, cudatest.Step(program, 2*cudatest.SmallBatch)
	weights := cudatest.Noise(program.Model.Sizes.Len(plan.Params), 3)
	must(t, b.Write(plan.Params, weights))

	// The second GPU meets the stop at each of its launches in turn, in a step that is paced.
	compiled, err := lower.Compile(program, program.Passes[0], kernels.Target{Multiprocessors: 1}.Launches)
	must(t, err)
	committed, launches := 0, len(compiled.Body)+1
	for at := 1; at <= launches; at++ {
		ctx, stop := context.WithCancel(t.Context())
		spies[1].Launches, spies[1].OnLaunch = 0, func() {
			if spies[1].Launches == at {
				stop()
			}
		}
		err := b.Submit(ctx, work)
		if stop(); err == nil {
			committed++
		} else if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		first, second := slices.Clone(weights), slices.Clone(weights)
		must(t, errors.Join(b.Read(plan.Params, first), replicas[1].Read(plan.Params, second)))
		if !slices.Equal(first, second) || slices.Equal(first, weights) != (err != nil) {
			t.Fatalf("a stop at launch %d gave %v, and weights that do not go with it", at, err)
		}
		weights = first
	}
	if outcomes, err := b.Collect(nil); err != nil || len(outcomes) != committed || committed == 0 || committed == launches {
		t.Errorf("%d of %d steps were taken, with outcomes %v and error %v", committed, launches, outcomes, err)
	}
	must(t, b.Close())
	for _, spy := range spies {
		spy.WantNothingHeld(t)
	}
}

// The first GPU waits in a sum that will never end, while the second's thread has no reason to look at its GPU.
func TestAFailureIsFoundOnAGPUThatIsNotWaitedFor(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL=cuGraphLaunch:1:700") {
		return
	}
	both := openWithOneGraph(t)
	_ = both.Submit(t.Context(), cudatest.Step(both.program, 2*cudatest.SmallBatch)) // if it is slow enough to meet the failure, that is kept
	err := both.each(t.Context(), func(r *replica) func() error {
		if r == both.replicas[0] {
			return r.drainJob
		}
		return func() error { return nil }
	})
	cudatest.WantWords(t, err, "cuda:1", "illegal memory access")
	must(t, both.Close())
}

func TestAStepOfSeveralGPUsAllocatesNothing(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	program := cudatest.Dropout(t)
	b, err := openPair(t.Context(), t, program)
	must(t, err)
	work, ctx, outcomes := cudatest.Step(program, 2*cudatest.SmallBatch), t.Context(), make([]backend.Outcome, 0, 64)
	allocations := testing.AllocsPerRun(64, func() {
		must(t, b.Submit(ctx, work))
		_, err := b.Collect(outcomes)
		must(t, err)
	})
	if must(t, b.Close()); allocations != 0 {
		t.Errorf("a step makes %v allocations", allocations)
	}
}

func TestAFaultThatNCCLMeetsFirstIsStillNamed(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL=cuGraphLaunch:1:700") {
		return
	}
	both := openWithOneGraph(t)
	second, sum := both.replicas[1], both.sumJob
	both.sumJob = func() error {
		return errors.Join(second.GPU().Do(func() error {
			_ = synchronize(second) // so that the fault has happened, unheard
			return nil
		}), sum())
	}
	cudatest.WantWords(t, both.Submit(t.Context(), cudatest.Step(both.program, 2*cudatest.SmallBatch)), "cuda:1", "illegal memory access")
	must(t, both.Close())
}

func TestABrokenLinkIsFoundAtSetUp(t *testing.T) {
	for name, c := range map[string]struct {
		link          string
		timeout, stop time.Duration
		want          error
	}{
		"a wrong sum":      {"lossy", time.Minute, time.Minute, errWrongSum},
		"an endless sum":   {"stuck", 100 * time.Millisecond, time.Minute, errEndlessSum},
		"a stop during it": {"stuck", time.Minute, 500 * time.Millisecond, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_LINK="+c.link) {
				return
			}
			spies := []*cudatest.Spy{cudatest.Watch(card(t, 0)), cudatest.Watch(card(t, 1))}
			waitTimeout = c.timeout
			ctx, cancel := context.WithTimeout(t.Context(), c.stop)
			defer cancel()
			if _, err := openPair(ctx, t, cudatest.Small(t)); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			for _, spy := range spies {
				spy.WantNothingHeld(t)
			}
		})
	}
}

// An overflow on one GPU must make both skip the step, or their weights would part.
func TestTwoGPUsTrainAsOneInEachPrecision(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_COMPUTE=80") {
		return
	}
	for _, precision := range dtype.Precisions() {
		program := cudatest.Dropout(t)
		program.Optimizer, program.Precision = optim.Config{Kind: optim.SGD}, precision
		both, err := openPair(t.Context(), t, program)
		must(t, err)
		work, size := cudatest.Step(program, 2*cudatest.SmallBatch), program.Model.Sizes.Len(plan.Params)
		if precision.ScalesLoss() {
			work.Step.Scale /= 64 // which the first loss scale does not overflow
			huge, second := cudatest.Step(program, 2*cudatest.SmallBatch), make([]float32, size)
			huge.Step.Scale, huge.Input[len(huge.Input)-1], huge.Input[len(huge.Input)-2] = work.Step.Scale, 1e5, 1e5
			outcome, err := backend.Do(t.Context(), both, huge)
			must(t, errors.Join(err, both.replicas[0].Read(plan.Params, second)))
			if !outcome.Skipped || slices.Max(second) != 0 || slices.Min(second) != 0 {
				t.Errorf("an overflow on the second GPU gave %+v, and the first has weights %v", outcome, second)
			}
		}
		got, want := cudatest.After(t, both, program, work, plan.Params, size), cudatest.After(t, reference.Open(program), program, work, plan.Params, size)
		start := cudatest.After(t, reference.Open(program), program, backend.Work{Mode: plan.Infer, Samples: work.Samples, Input: work.Input, Labels: work.Labels}, plan.Params, size)
		for i := range start {
			got[i], want[i] = got[i]-start[i], want[i]-start[i]
		}
		if distance := conform.Distance(got, want); distance > 10*precision.Tolerance() || slices.Max(want) == 0 {
			t.Errorf("in %v the update is off by %.2g", precision, distance)
		}
	}
}

// Clipping sees the summed gradients, and the second GPU has a short share of the step and no share of the one stream.
func TestTwoGPUsTrainAndGenerateAsOne(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	program := cudatest.Language(t)
	both, err := openPair(t.Context(), t, program)
	must(t, err)
	var weights [2][]float32
	var texts [2][]int32
	for i, b := range []backend.Backend{both, reference.Open(program)} {
		weights[i] = cudatest.Noise(program.Model.Sizes.Len(plan.Params), 3)
		must(t, b.Write(plan.Params, weights[i]))
		must(t, b.Submit(t.Context(), cudatest.Step(program, 2*cudatest.SmallBatch-1)))
		texts[i] = cudatest.Generate(t, b, program, 1, 1)
		must(t, b.Read(plan.Params, weights[i]))
	}
	second := slices.Clone(weights[0])
	must(t, both.replicas[1].Read(plan.Params, second))
	if distance := conform.Distance(weights[0], weights[1]); distance > conform.Tolerance || !slices.Equal(second, weights[0]) {
		t.Errorf("the weights are off by %.2g, or differ between the GPUs", distance)
	}
	if !slices.Equal(texts[0], texts[1]) {
		t.Errorf("the stream is %v, want %v", texts[0], texts[1])
	}

	first, secondStream := cudatest.Generate(t, both, program, 2, 1), make([]float32, len(texts[0]))
	must(t, errors.Join(both.replicas[1].Read(plan.Streams, secondStream), both.Close()))
	if other := ops.Ints(secondStream); !slices.Equal(first, texts[0]) || !slices.Equal(other[:2], first[:2]) || slices.Equal(other, first) {
		t.Errorf("from one prompt, two GPUs drew %v and %v, and one alone %v", first, other, texts[0])
	}
}
