package session

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/internal/test/emulator"
)

// holdNoise gives a back end a store, and returns a function that turns work into picks from it.
func holdNoise(t *testing.T, b backend.Backend, program backend.Program) func(backend.Work) backend.Work {
	const starts = 64
	var store resident.Store
	store.Add(viewAs[byte](cudatest.Noise(starts+program.Model.Input.SampleLen(), 4)))
	must(t, b.(backend.Holder).Hold(t.Context(), &store))
	return func(work backend.Work) backend.Work {
		work.Input, work.Picks = nil, make([]resident.Pick, work.Samples)
		for i := range work.Picks {
			work.Picks[i].StartByte = 4 * ((int64(i) + 7*int64(work.Step.Number)) % starts)
		}
		return work
	}
}

// epochs trains on batches that all differ, with a short one last and a new learning
// rate in each epoch, and returns the losses and then the weights.
func epochs(t *testing.T, b backend.Backend, program backend.Program, form func(backend.Work) backend.Work) (seen []float32) {
	weights := cudatest.Noise(program.Model.Sizes.Len(plan.Params), 3)
	must(t, b.Write(plan.Params, weights))
	var number uint32
	for _, rate := range []float64{0.1, 0.03, 0.01} {
		for _, batch := range []int{cudatest.SmallBatch, cudatest.SmallBatch, cudatest.SmallBatch, cudatest.SmallBatch - 1} {
			work := cudatest.Step(program, batch)
			work.Input, work.Labels[number%3] = cudatest.Noise(len(work.Input), uint64(number)), 1
			work.Step.Number, work.Rates = number, program.Optimizer.At(rate, number)
			must(t, b.Submit(t.Context(), form(work)))
			number++
		}
		must(t, b.Wait(t.Context()))
	}
	outcomes, err := b.Collect(nil)
	must(t, errors.Join(err, b.Read(plan.Params, weights), b.Close()))
	for _, outcome := range outcomes {
		seen = append(seen, outcome.Loss)
	}
	return append(seen, weights...)
}

// replayEqualsDirectLaunches returns how many graphs were launched.
func replayEqualsDirectLaunches(t *testing.T, count func() emulator.Counts, held bool, precision dtype.Precision) int64 {
	program := cudatest.Dropout(t)
	program.Precision = precision
	var seen [2][]float32
	for i := range seen {
		s, form := open(t, program), func(work backend.Work) backend.Work { return work }
		if held {
			form = holdNoise(t, s, program)
		}
		if i == 1 {
			s.graphs = nil
		}
		seen[i] = epochs(t, s, program, form)
	}
	if !slices.Equal(seen[0], seen[1]) {
		t.Errorf("replay gave %v, and direct launches %v", seen[0], seen[1])
	}
	return count().GraphLaunches
}

func TestReplayEqualsDirectLaunches(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80") {
		return
	}
	count := emulator.Count(t)
	cudatest.FixTimes(tuner(t, 0).GPU, quickStep)
	for _, precision := range dtype.Precisions() {
		for _, held := range []bool{false, true} {
			if graphs := replayEqualsDirectLaunches(t, count, held, precision); graphs < 8 {
				t.Errorf("in %v, %d steps were replayed, want all those of two epochs", precision, graphs)
			}
		}
	}
}

func TestADriverThatFailsAtGraphsLaunchesDirectly(t *testing.T) {
	for _, rule := range []string{"cuStreamBeginCapture:1:801", "cuStreamEndCapture:1:901", "cuGraphInstantiateWithFlags:2:2", "cuGraphLaunch:3:2"} {
		t.Run(rule, func(t *testing.T) {
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL="+rule) {
				return
			}
			if graphs := replayEqualsDirectLaunches(t, emulator.Count(t), true, dtype.Full); graphs >= 8 {
				t.Errorf("%d steps were replayed", graphs)
			}
		})
	}
}

const quickStep = 150 * time.Microsecond

// pretendQuick has a pass paced and captured as on a real GPU, however long the emulator takes over it.
func pretendQuick(s *Session, key plan.Pass) { s.passes[key].took = quickStep }

func TestAnMNISTStepIsOneSmallGraph(t *testing.T) {
	// An H100's count, on which the most sums are split.
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_MULTIPROCESSORS=132", "GPUBENCH_EMULATED_COMPUTE=90") {
		return
	}
	count := emulator.Count(t)
	for _, precision := range dtype.Precisions() {
		program := cudatest.Preset(t, "mnist", 64)
		program.Precision, program.Pin.Unchecked = precision, true
		key, s := program.Passes[0], open(t, program) // never closed, so that the emulator never runs the step
		work := holdNoise(t, s, program)(cudatest.Step(program, key.Batch))
		pretendQuick(s, key)
		count()
		must(t, s.Submit(t.Context(), work))
		if got := count(); got.GraphLaunches != 1 || got.Kernels != 0 || got.GraphKernels > 36 || got.UploadedBytes > 64*int64(key.Batch) {
			t.Errorf("in %v, got %+v, want one graph of at most 36 kernels, and 64 bytes a sample", precision, got)
		}
	}
}

func TestTheHostDoesNotWaitOnEveryStep(t *testing.T) {
	const steps = 4 * mostSlots
	if !emulator.Inside(t, 1) {
		return
	}
	count, program := emulator.Count(t), cudatest.Dropout(t)
	s, work := open(t, program), cudatest.Step(program, cudatest.SmallBatch)
	count()
	for range steps {
		pretendQuick(s, work.Pass())
		must(t, s.Submit(t.Context(), work))
	}
	if got := count(); got.GraphLaunches < steps/2 || got.Waits > steps/2 {
		t.Errorf("%d steps gave %+v", steps, got)
	}
}

func TestASlowStepIsNoGraphAndCanBeStopped(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_KERNEL_MS=15") {
		return
	}
	count, program := emulator.Count(t), cudatest.Small(t)
	b, work := open(t, program), cudatest.Step(program, cudatest.SmallBatch)
	_, err := backend.Do(t.Context(), b, work)
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer stop()
	if err := b.Submit(ctx, work); !errors.Is(err, context.DeadlineExceeded) || count().GraphLaunches != 0 {
		t.Errorf("got %v", err)
	}
}

// diary notes the order of some calls.
type diary struct {
	driver.Driver
	driver.Graphs
	onRecord func(driver.Event)
	captures int
}

func (d *diary) Record(stream driver.Stream, event driver.Event) error {
	d.onRecord(event)
	return d.Driver.Record(stream, event)
}

func (d *diary) Capture(stream driver.Stream, queue func() error) (driver.Graph, error) {
	d.captures++
	return d.Graphs.Capture(stream, queue)
}

func TestTheHostsOwnWorkComesBeforeAStepsStart(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := cudatest.Dropout(t)
	s, work := open(t, program), cudatest.Step(program, cudatest.SmallBatch)
	pretendQuick(s, work.Pass())
	calls, started := &diary{Driver: s.driver, Graphs: s.graphs}, false
	calls.onRecord = func(event driver.Event) {
		if event != s.step(0).start {
			return
		}
		_, feed := s.slot(0)
		staged := slices.Equal(feed[s.feedIndex(plan.Input):][:len(work.Input)], work.Input)
		if started = true; !staged || calls.captures != 1 {
			t.Errorf("at the start, the batch is staged: %v; and there are %d graphs", staged, calls.captures)
		}
	}
	s.driver, s.graphs = calls, calls
	if _, err := backend.Do(t.Context(), s, work); err != nil || !started {
		t.Errorf("started: %v, with error %v", started, err)
	}
}
