package cuda

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/presets"
)

// holdNoise gives a back end a store, and returns a function that turns work into picks from it.
func holdNoise(t *testing.T, b backend.Backend, program backend.Program) func(backend.Work) backend.Work {
	const starts = 64
	var store resident.Store
	store.Add(viewAs[byte](noise(starts+program.Model.Input.SampleLen(), 4)))
	must(t, b.(backend.Holder).Hold(t.Context(), &store))
	return func(work backend.Work) backend.Work {
		work.Input, work.Picks = nil, make([]resident.Pick, len(work.Labels))
		for i := range work.Picks {
			work.Picks[i].StartByte = 4 * ((int64(i) + 7*int64(work.Step.Number)) % starts)
		}
		return work
	}
}

// epochs trains on batches that all differ, with a short one last and a new learning
// rate in each epoch, and returns the losses and then the weights.
func epochs(t *testing.T, b backend.Backend, program backend.Program, form func(backend.Work) backend.Work) (seen []float32) {
	weights := noise(program.Model.Sizes[plan.Params], 3)
	must(t, b.Write(plan.Params, weights))
	var number uint32
	for _, rate := range []float64{0.1, 0.03, 0.01} {
		for _, batch := range []int{smallBatch, smallBatch, smallBatch, smallBatch - 1} {
			work := step(program, batch)
			work.Input, work.Labels[number%3] = noise(len(work.Input), uint64(number)), 1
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

func dropoutProgram(t *testing.T) backend.Program {
	program := training(t, ops.Shape{N: smallBatch, H: 1, W: 1, C: 8}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("head", b.Dropout("drop", x, 0.3), graph.Linear{Outputs: 3, Bias: true})
	})
	program.Optimizer = optim.Config{Kind: optim.Adam, Momentum: 0.9, Decay: 0.999, Epsilon: 1e-8}
	program.Passes = append(program.Passes, plan.Pass{Mode: plan.Train, Batch: smallBatch - 1})
	return program
}

// replayEqualsDirectLaunches returns how many graphs were launched.
func replayEqualsDirectLaunches(t *testing.T, count func() emulator.Counts, held bool) int64 {
	program := dropoutProgram(t)
	var seen [2][]float32
	for i := range seen {
		s, form := open(t, gpu(t, 0), program).(*session), func(work backend.Work) backend.Work { return work }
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
	if !emulator.Inside(t, 1) {
		return
	}
	count := emulator.Count(t)
	for _, held := range []bool{false, true} {
		if graphs := replayEqualsDirectLaunches(t, count, held); graphs < 8 {
			t.Errorf("%d steps were replayed, want all those of two epochs", graphs)
		}
	}
}

func TestADriverThatFailsAtGraphsLaunchesDirectly(t *testing.T) {
	for _, rule := range []string{"cuStreamBeginCapture:1:801", "cuStreamEndCapture:1:901", "cuGraphInstantiateWithFlags:2:2", "cuGraphLaunch:3:2"} {
		t.Run(rule, func(t *testing.T) {
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL="+rule) {
				return
			}
			if graphs := replayEqualsDirectLaunches(t, emulator.Count(t), true); graphs >= 8 {
				t.Errorf("%d steps were replayed", graphs)
			}
		})
	}
}

// pretendQuick has a pass paced and captured as on a real GPU, however long the emulator takes over it.
func pretendQuick(s *session, key plan.Pass) { s.passes[key].took = 150 * time.Microsecond }

func TestAnMNISTStepIsOneSmallGraph(t *testing.T) {
	// An H100's count, on which the most sums are split.
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_MULTIPROCESSORS=132") {
		return
	}
	count := emulator.Count(t)
	preset, err := presets.Load("mnist")
	must(t, err)
	model, err := models.New(preset, ops.Shape{N: 1, H: 28, W: 28, C: 1}, 10)
	must(t, err)
	key := plan.Pass{Mode: plan.Train, Batch: preset.Train.Batch}
	program := backend.Program{Model: model, Optimizer: models.Optimizer(preset), Passes: []plan.Pass{key}}
	opened, err := gpu(t, 0).Open(t.Context(), program) // never closed, so that the emulator never runs the step
	must(t, err)
	s := opened.(*session)
	work := holdNoise(t, s, program)(step(program, key.Batch))
	pretendQuick(s, key)
	count()
	must(t, s.Submit(t.Context(), work))
	got := count()
	if got.GraphLaunches != 1 || got.Kernels != 0 || got.GraphKernels > 30 || got.UploadedBytes > 64*int64(key.Batch) {
		t.Errorf("got %+v, want one graph of at most 30 kernels, and 64 bytes a sample", got)
	}
	t.Logf("%+v", got)
}

func TestTheHostDoesNotWaitOnEveryStep(t *testing.T) {
	const steps = 4 * mostSlots
	if !emulator.Inside(t, 1) {
		return
	}
	count, program := emulator.Count(t), dropoutProgram(t)
	s, work := open(t, gpu(t, 0), program).(*session), step(program, smallBatch)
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
	count, program := emulator.Count(t), smallProgram(t)
	b, work := open(t, gpu(t, 0), program), step(program, smallBatch)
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
	program := dropoutProgram(t)
	s, work := open(t, gpu(t, 0), program).(*session), step(program, smallBatch)
	pretendQuick(s, work.Pass())
	calls, started := &diary{Driver: s.driver, Graphs: s.graphs}, false
	calls.onRecord = func(event driver.Event) {
		if event != s.flight(0).start {
			return
		}
		_, feed := s.slot(0)
		staged := slices.Equal(feed[s.feedOffset(plan.Input):][:len(work.Input)], work.Input)
		if started = true; !staged || calls.captures != 1 {
			t.Errorf("at the start, the batch is staged: %v; and there are %d graphs", staged, calls.captures)
		}
	}
	s.driver, s.graphs = calls, calls
	if _, err := backend.Do(t.Context(), s, work); err != nil || !started {
		t.Errorf("started: %v, with error %v", started, err)
	}
}
