package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
)

var must = cudatest.Must

func tuner(t *testing.T, ordinal int) *tune.Tuner {
	tuners, err := tune.All()
	must(t, err)
	return tuners[ordinal]
}

func open(t *testing.T, program backend.Program) *Session {
	t.Helper()
	s, err := Open(t.Context(), tuner(t, 0), program)
	must(t, err)
	return s
}

func TestOpenTakesWhatNeedSaysAndCloseFreesIt(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	d, program := tuner(t, 0), cudatest.Small(t)
	spy := cudatest.Watch(d.GPU)
	need, err := Need(d, program)
	must(t, err)
	b := open(t, program)
	if held := spy.Held(t); held != need {
		t.Errorf("Open took %+v, and Need said %+v", held, need)
	}
	must(t, b.Submit(t.Context(), cudatest.Step(program, cudatest.SmallBatch)))
	must(t, b.Submit(t.Context(), cudatest.Step(program, 5000))) // for which every buffer grows
	must(t, b.Close())
	must(t, b.Close())
	spy.WantNothingHeld(t)
}

func TestStateOutlivesALargerBatch(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := cudatest.Small(t)
	var weights [2][]float32
	for i, b := range []backend.Backend{open(t, program), reference.Open(program)} {
		weights[i] = cudatest.Noise(program.Model.Sizes.Len(plan.Params), 3)
		must(t, b.Write(plan.Params, weights[i]))
		for _, batch := range []int{cudatest.SmallBatch, 100, cudatest.SmallBatch} {
			must(t, b.Submit(t.Context(), cudatest.Step(program, batch)))
		}
		must(t, b.Read(plan.Params, weights[i]))
	}
	if distance := conform.Distance(weights[0], weights[1]); distance > conform.Tolerance {
		t.Errorf("the weights are off by %.2g", distance)
	}
}

func TestTransfersLargerThanTheRing(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := cudatest.Training(t, ops.Shape{N: 1, H: 1, W: 1, C: 700}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("wide", x, graph.Linear{Outputs: 1000})
	})
	b, size := open(t, program), program.Model.Sizes.Len(plan.Params)
	written, read := cudatest.Noise(size, 1), make([]float32, size)
	must(t, errors.Join(b.Write(plan.Params, written), b.Read(plan.Params, read)))
	if size < 2*len(b.pinned) || !slices.Equal(read, written) {
		t.Errorf("%d values did not come back", size)
	}
	cudatest.WantWords(t, b.Read(plan.Params, make([]float32, size+1)), "holds")
}

func TestAStepAllocatesNothing(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := cudatest.Small(t)
	b, work, ctx := open(t, program), cudatest.Step(program, cudatest.SmallBatch), t.Context()
	outcomes := make([]backend.Outcome, 0, 2*mostSlots)
	allocations := testing.AllocsPerRun(3*mostSlots, func() {
		must(t, b.Submit(ctx, work))
		_, err := b.Collect(outcomes)
		must(t, err)
	})
	if allocations != 0 {
		t.Errorf("a step makes %v allocations", allocations)
	}
}

func TestAStopInMidStepChangesNothing(t *testing.T) {
	// Steps are long enough to be paced even once their time is known.
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_KERNEL_MS=15") {
		return
	}
	d, program := tuner(t, 0), cudatest.Small(t)
	spy := cudatest.Watch(d.GPU)
	b, work := open(t, program), cudatest.Step(program, cudatest.SmallBatch)
	before, now := cudatest.Noise(program.Model.Sizes.Len(plan.Params), 3), make([]float32, program.Model.Sizes.Len(plan.Params))
	body := len(b.passes[work.Pass()].Body)
	for _, when := range []string{"first", "later"} {
		must(t, b.Write(plan.Params, before))
		ctx, stop := context.WithCancel(t.Context())
		spy.Launches, spy.OnLaunch = 0, stop
		if err := b.Submit(ctx, work); !errors.Is(err, context.Canceled) || spy.Launches > body/2 {
			t.Errorf("the %s step gave %v after %d of %d launches", when, err, spy.Launches, body)
		}
		must(t, b.Read(plan.Params, now))
		if !slices.Equal(now, before) {
			t.Errorf("the %s step changed the weights", when)
		}

		// The next step is stopped too late, in its update, and so is the only one with an outcome.
		ctx, stop = context.WithCancel(t.Context())
		spy.Launches, spy.OnLaunch = 0, func() {
			if spy.Launches > body {
				stop()
			}
		}
		must(t, b.Submit(ctx, work))
		if err := b.Wait(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("Wait gave %v", err)
		}
		must(t, b.Wait(t.Context()))
		if outcomes, err := b.Collect(nil); err != nil || len(outcomes) != 1 {
			t.Errorf("got outcomes %v and error %v, want one outcome", outcomes, err)
		}
	}
}

func TestTheHostKeepsTwoSlowStepsAheadAndTimesComeFromTheGPU(t *testing.T) {
	const kernelTime, pause = 3 * time.Millisecond, 20 * time.Millisecond
	if !emulator.Inside(t, 1, fmt.Sprint("GPUBENCH_EMULATED_KERNEL_MS=", kernelTime.Milliseconds())) {
		return
	}
	program := cudatest.Small(t)
	s, work := open(t, program), cudatest.Step(program, cudatest.SmallBatch)
	for range 5 {
		must(t, s.Submit(t.Context(), work))
		if s.inFlight() > 2 {
			t.Errorf("%d steps are in flight", s.inFlight())
		}
	}
	must(t, s.Wait(t.Context()))
	time.Sleep(pause)
	must(t, s.Submit(t.Context(), work))
	var outcomes []backend.Outcome
	for len(outcomes) < 6 { // polling alone must get there
		var err error
		outcomes, err = s.Collect(outcomes)
		must(t, err)
		time.Sleep(collectEvery)
	}
	least := kernelTime * time.Duration(len(s.passes[work.Pass()].Body))
	if first, last := outcomes[0], outcomes[5]; first.Idle != 0 || last.Idle < pause || last.Busy < least {
		t.Errorf("got %+v, want no idling at first, and at last %v idle and %v busy", outcomes, pause, least)
	}
}

func TestAFailedOpenLeaksNothing(t *testing.T) {
	for rule, words := range map[string][]string{
		"cuMemAlloc:4:2":                {"MiB that this job needs", "out of memory", "--batch"},
		"cuMemAllocHost:1:2":            {"of RAM", "out of memory"},
		"cuEventCreate:9:2":             {"out of memory"},
		"cuStreamCreate:2:2":            {"out of memory"},
		"cuModuleLoadData:2:221":        {".ptx", "libnvidia-ptxjitcompiler"},
		"cuDevicePrimaryCtxRetain:1:46": {"compute mode"},
	} {
		t.Run(rule, func(t *testing.T) {
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL="+rule) {
				return
			}
			d, program := tuner(t, 0), cudatest.Small(t)
			spy := cudatest.Watch(d.GPU)
			_, err := Open(t.Context(), d, program)
			cudatest.WantWords(t, err, words...)
			spy.WantNothingHeld(t)
			_, err = backend.Do(t.Context(), open(t, program), cudatest.Step(program, cudatest.SmallBatch))
			must(t, err)
		})
	}
}

// trainUntilFailure returns the first error of a run, which it then closes.
func trainUntilFailure(t *testing.T) error {
	program := cudatest.Small(t)
	b := open(t, program)
	var err error
	for i := 0; i < 10 && err == nil; i++ {
		_, err = backend.Do(t.Context(), b, cudatest.Step(program, cudatest.SmallBatch))
	}
	must(t, b.Close())
	return err
}

func TestOutOfMemoryInMidRunLeavesTheGPUUsable(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL=cuLaunchKernel:40:2") {
		return
	}
	d := tuner(t, 0)
	spy := cudatest.Watch(d.GPU)
	cudatest.WantWords(t, trainUntilFailure(t), "out of memory", "--batch")
	spy.WantNothingHeld(t)
	must(t, trainUntilFailure(t))
}

func TestAKernelFaultAsksForARestart(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL=cuLaunchKernel:5:700") {
		return
	}
	cudatest.WantWords(t, trainUntilFailure(t), "illegal memory access", "restart of the program")
	for ordinal := range 2 {
		d := tuner(t, ordinal)
		_, err := Open(t.Context(), d, cudatest.Small(t))
		cudatest.WantWords(t, err, "failed earlier", "restart of the program")
		cudatest.WantWords(t, d.GPU.Unusable(), "restart of the program")
	}
}
