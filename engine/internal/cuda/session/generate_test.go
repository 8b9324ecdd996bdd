package session

import (
	"errors"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
)

// Each Generate pass is compiled when it first comes, and the streams grow from a part of one to five.
func TestGeneratingBetweenStepsChangesNothingOfTraining(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := cudatest.Language(t)
	start, work := cudatest.Noise(program.Model.Sizes.Len(plan.Params), 3), cudatest.Step(program, cudatest.SmallBatch)
	train := func(b backend.Backend, between func(streams int)) []float32 {
		weights := slices.Clone(start)
		must(t, b.Write(plan.Params, weights))
		for _, streams := range []int{1, 5, 1} {
			must(t, b.Submit(t.Context(), work))
			between(streams)
		}
		must(t, errors.Join(b.Read(plan.Params, weights), b.Close()))
		return weights
	}
	var texts [2][]int32
	generating := func(b backend.Backend, text *[]int32) []float32 {
		return train(b, func(streams int) { *text = append(*text, cudatest.Generate(t, b, program, streams, streams)...) })
	}
	generating(reference.Open(program), &texts[0])
	if !slices.Equal(generating(open(t, program), &texts[1]), train(open(t, program), func(int) {})) {
		t.Error("the weights differ from those of training alone")
	}
	if !slices.Equal(texts[0], texts[1]) {
		t.Errorf("the streams are %v, want %v", texts[1], texts[0])
	}
}

func TestStreamsOutliveTheirGrowth(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	program := cudatest.Language(t)
	s, prompt := open(t, program), ops.Words([]int32{7, 19, 3})
	must(t, s.Write(plan.Streams, prompt))
	work := backend.Work{Mode: plan.Generate, Samples: 9, Tokens: len(prompt)}
	_, err := backend.Do(t.Context(), s, work)
	kept := make([]float32, len(prompt))
	if must(t, errors.Join(err, s.Read(plan.Streams, kept))); !slices.Equal(ops.Ints(kept), ops.Ints(prompt)) {
		t.Errorf("the prompt is now %v", ops.Ints(kept))
	}
	work.Step.Position = uint32(program.Model.Input.W - len(prompt))
	cudatest.WantWords(t, s.Submit(t.Context(), work), "no room")
}

func TestATransformersStepAndItsDecodingAreOneGraphEach(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	count, decode := emulator.Count(t), backend.Work{Mode: plan.Generate, Samples: 1, Tokens: 1}
	program := cudatest.Language(t)
	program.Precision, program.Pin = dtype.Half, backend.Pin{Unchecked: true, LossTokens: 16}
	for _, work := range []backend.Work{cudatest.Step(program, cudatest.SmallBatch), decode} {
		const passes = 6
		program.Passes = []plan.Pass{work.Pass()}
		s := open(t, program) // never closed, so that the emulator never runs the passes
		if trains := s.sizes[plan.Grads]+s.sizes[plan.Optimizer] > 0; trains != (work.Mode == plan.Train) {
			t.Errorf("mode %d has spaces of %v", work.Mode, s.sizes)
		}
		count()
		for range passes {
			pretendQuick(s, work.Pass())
			must(t, s.Submit(t.Context(), work))
			if work.Mode == plan.Generate {
				work.Step.Position++
			}
		}
		if got := count(); got.GraphLaunches != passes || got.Kernels != 0 || got.Waits > 1 {
			t.Errorf("%d passes in mode %d gave %+v", passes, work.Mode, got)
		}
	}
}
