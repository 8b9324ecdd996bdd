package cuda

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
)

const smallBatch = 4

func smallProgram(t fataler) backend.Program {
	return training(t, ops.Shape{N: smallBatch, H: 6, W: 6, C: 1}, func(b *graph.Builder, x graph.Value) graph.Value {
		x = b.BatchNorm("norm", b.Conv("conv", x, ops.Square(3, 1, 0), graph.Linear{Outputs: 4}), 1e-3, true)
		return b.Dense("head", x, graph.Linear{Outputs: 3, Bias: true})
	})
}

func wantWords(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

// spy watches what a device asks of its driver.
type spy struct {
	driver.Driver
	handles, pinnedBytes int
	launches             int
	onLaunch             func()
}

func watch(d *Device) *spy {
	s := &spy{Driver: d.driver, onLaunch: func() {}}
	d.driver = s
	return s
}

func (s *spy) made(err error) error {
	if err == nil {
		s.handles++
	}
	return err
}

func (s *spy) NewStream() (driver.Stream, error) {
	stream, err := s.Driver.NewStream()
	return stream, s.made(err)
}

func (s *spy) NewEvent(timed bool) (driver.Event, error) {
	event, err := s.Driver.NewEvent(timed)
	return event, s.made(err)
}

func (s *spy) AllocPinned(elements int) ([]float32, error) {
	memory, err := s.Driver.AllocPinned(elements)
	s.pinnedBytes += 4 * len(memory)
	return memory, err
}

func (s *spy) FreeStream(stream driver.Stream) error {
	s.handles--
	return s.Driver.FreeStream(stream)
}

func (s *spy) FreeEvent(event driver.Event) error {
	s.handles--
	return s.Driver.FreeEvent(event)
}

func (s *spy) FreePinned(memory []float32) error {
	s.pinnedBytes -= 4 * len(memory)
	return s.Driver.FreePinned(memory)
}

func (s *spy) Launch(stream driver.Stream, l *driver.Launch) error {
	s.launches++
	s.onLaunch()
	return s.Driver.Launch(stream, l)
}

func (s *spy) held(t *testing.T, d *Device) backend.Memory {
	free, err := d.FreeBytes()
	must(t, err)
	return backend.Memory{HostBytes: int64(s.pinnedBytes), DeviceBytes: d.Info().MemoryBytes - free}
}

func (s *spy) wantNothingHeld(t *testing.T, d *Device) {
	t.Helper()
	if held := s.held(t, d); held != (backend.Memory{}) || s.handles != 0 {
		t.Errorf("%+v and %d handles have leaked", held, s.handles)
	}
}

func TestOpenTakesWhatNeedSaysAndCloseFreesIt(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	d, program := gpu(t, 0), smallProgram(t)
	spy := watch(d)
	need, err := d.Need(program)
	must(t, err)
	b := open(t, d, program)
	if held := spy.held(t, d); held != need {
		t.Errorf("Open took %+v, and Need said %+v", held, need)
	}
	must(t, b.Submit(t.Context(), step(program, smallBatch)))
	must(t, b.Submit(t.Context(), step(program, 5000))) // for which every buffer grows
	must(t, b.Close())
	must(t, b.Close())
	spy.wantNothingHeld(t, d)
}

func TestStateOutlivesALargerBatch(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := smallProgram(t)
	var weights [2][]float32
	for i, b := range []backend.Backend{open(t, gpu(t, 0), program), reference.Open(program)} {
		weights[i] = noise(program.Model.Sizes[plan.Params], 3)
		must(t, b.Write(plan.Params, weights[i]))
		for _, batch := range []int{smallBatch, 100, smallBatch} {
			must(t, b.Submit(t.Context(), step(program, batch)))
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
	program := training(t, ops.Shape{N: 1, H: 1, W: 1, C: 700}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("wide", x, graph.Linear{Outputs: 1000})
	})
	b, size := open(t, gpu(t, 0), program), program.Model.Sizes[plan.Params]
	written, read := noise(size, 1), make([]float32, size)
	must(t, errors.Join(b.Write(plan.Params, written), b.Read(plan.Params, read)))
	if size < 2*len(b.(*session).pinned) || !slices.Equal(read, written) {
		t.Errorf("%d values did not come back", size)
	}
	wantWords(t, b.Read(plan.Params, make([]float32, size+1)), "holds")
}

func TestAStepAllocatesNothing(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := smallProgram(t)
	b, work, ctx := open(t, gpu(t, 0), program), step(program, smallBatch), t.Context()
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
	d, program := gpu(t, 0), smallProgram(t)
	spy := watch(d)
	b, work := open(t, d, program), step(program, smallBatch)
	before, now := noise(program.Model.Sizes[plan.Params], 3), make([]float32, program.Model.Sizes[plan.Params])
	body := len(b.(*session).passes[work.Pass()].body)
	for _, when := range []string{"first", "later"} {
		must(t, b.Write(plan.Params, before))
		ctx, stop := context.WithCancel(t.Context())
		spy.launches, spy.onLaunch = 0, stop
		if err := b.Submit(ctx, work); !errors.Is(err, context.Canceled) || spy.launches > body/2 {
			t.Errorf("the %s step gave %v after %d of %d launches", when, err, spy.launches, body)
		}
		must(t, b.Read(plan.Params, now))
		if !slices.Equal(now, before) {
			t.Errorf("the %s step changed the weights", when)
		}

		// The next step is stopped too late, in its update, and so is the only one with an outcome.
		ctx, stop = context.WithCancel(t.Context())
		spy.launches, spy.onLaunch = 0, func() {
			if spy.launches > body {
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
	program := smallProgram(t)
	s, work := open(t, gpu(t, 0), program).(*session), step(program, smallBatch)
	for range 5 {
		must(t, s.Submit(t.Context(), work))
		if s.underWay() > 2 {
			t.Errorf("%d steps are under way", s.underWay())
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
	least := kernelTime * time.Duration(len(s.passes[work.Pass()].body))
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
			d, program := gpu(t, 0), smallProgram(t)
			spy := watch(d)
			_, err := d.Open(t.Context(), program)
			wantWords(t, err, words...)
			spy.wantNothingHeld(t, d)
			_, err = backend.Do(t.Context(), open(t, d, program), step(program, smallBatch))
			must(t, err)
		})
	}
}

// trainUntilFailure returns the first error of a run, which it then closes.
func trainUntilFailure(t *testing.T, d *Device) error {
	program := smallProgram(t)
	b := open(t, d, program)
	var err error
	for i := 0; i < 10 && err == nil; i++ {
		_, err = backend.Do(t.Context(), b, step(program, smallBatch))
	}
	must(t, b.Close())
	return err
}

func TestOutOfMemoryInMidRunLeavesTheGPUUsable(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL=cuLaunchKernel:40:2") {
		return
	}
	d := gpu(t, 0)
	spy := watch(d)
	wantWords(t, trainUntilFailure(t, d), "out of memory", "--batch")
	spy.wantNothingHeld(t, d)
	must(t, trainUntilFailure(t, d))
}

func TestAKernelFaultAsksForARestart(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL=cuLaunchKernel:5:700") {
		return
	}
	wantWords(t, trainUntilFailure(t, gpu(t, 0)), "illegal memory access", "restart of the program")
	for ordinal := range 2 {
		d := gpu(t, ordinal)
		_, err := d.Open(t.Context(), smallProgram(t))
		wantWords(t, err, "failed earlier", "restart of the program")
		wantWords(t, d.Info().Unusable, "restart of the program")
	}
}

func TestAnOldGPUIsListedButUnusable(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_COMPUTE=37") {
		return
	}
	d := gpu(t, 1)
	if info := d.Info(); info.Name != "cuda:1" || info.Model != "Emulated GPU" {
		t.Errorf("got %+v", info)
	}
	wantWords(t, d.Info().Unusable, "too old")
	_, err := d.Open(t.Context(), smallProgram(t))
	wantWords(t, err, "compute capability 3.7")
}
