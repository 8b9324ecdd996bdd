package cuda

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestAnEmbeddingsGradientIsRightOverSeveralSortedPieces(t *testing.T) {
	testenv.Exhaustive(t)
	if !emulator.Inside(t, 1) {
		return
	}
	const context = 8192 + 75
	program := cudatest.Bigram(t, 40, context, plan.Pass{Mode: plan.Train, Batch: 1})
	work := cudatest.Step(program, 1)
	clear(work.Input[100 : context-30]) // one token fills nearly every run
	size := program.Model.Stored[0].Len()
	got := cudatest.After(t, open(t, gpuAt(t, 0), program), program, work, plan.Grads, size)
	want := cudatest.After(t, reference.Open(program), program, work, plan.Grads, size)
	for token := range 40 {
		if distance := conform.Distance(got[8*token:][:8], want[8*token:][:8]); distance > conform.Tolerance {
			t.Errorf("token %d is off by %.2g", token, distance)
		}
	}
}

// Without the loss scale, each chance's share of this large batch's gradient is an eighth of fp16's least number.
func TestSmallChancesKeepTheirGradientsInFP16(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	const vocabulary = 2048
	program := cudatest.Bigram(t, vocabulary, 1, plan.Pass{Mode: plan.Train, Batch: 1})
	program.Precision, program.Pin.Unchecked = dtype.Half, true
	work, head := cudatest.Step(program, 1), program.Model.Stored[1]
	work.Step.Scale, work.Labels[0] = 0x1p-16, 0
	unlabelled := func(b backend.Backend) []float32 {
		return head.In(cudatest.After(t, b, program, work, plan.Grads, program.Model.Sizes.Len(plan.Params)))[8:]
	}
	if distance := conform.Distance(unlabelled(open(t, gpuAt(t, 0), program)), unlabelled(reference.Open(program))); distance > program.Precision.Tolerance() {
		t.Errorf("they are off by %.2g", distance)
	}
}

func TestSamplingAgreesOverALongVocabularyAndSurvivesAnyLogits(t *testing.T) {
	testenv.Exhaustive(t)
	if !emulator.Inside(t, 1) {
		return
	}
	const vocabulary, streams = 20_011, 3 // more parts than a warp has lanes
	work := backend.Work{Mode: plan.Generate, Samples: streams, Tokens: 1, Step: ops.Step{Scale: 1}}
	program := cudatest.Bigram(t, vocabulary, 2, work.Pass())
	d, words := gpuAt(t, 0), make([]float32, 2*streams)
	got := cudatest.After(t, open(t, d, program), program, work, plan.Streams, len(words))
	if want := cudatest.After(t, reference.Open(program), program, work, plan.Streams, len(words)); !slices.Equal(ops.Ints(got), ops.Ints(want)) {
		t.Errorf("the streams are %v, want %v", ops.Ints(got), ops.Ints(want))
	}

	b := open(t, d, program)
	for _, weight := range []float64{math.NaN(), math.Inf(1), math.MaxFloat32} {
		must(t, b.Write(plan.Params, slices.Repeat([]float32{float32(weight)}, program.Model.Sizes.Len(plan.Params))))
		outcome, err := backend.Do(t.Context(), b, work)
		must(t, err)
		must(t, b.Read(plan.Streams, words))
		if tokens := ops.Ints(words); slices.Min(tokens) < 0 || slices.Max(tokens) >= vocabulary || !math.IsNaN(float64(outcome.Loss)) {
			t.Errorf("weights of %v gave the tokens %v and a loss of %v", weight, tokens, outcome.Loss)
		}
	}
}

func languageCases(names ...string) []conform.Case {
	return slices.DeleteFunc(conform.Cases(), func(c conform.Case) bool { return !slices.Contains(names, c.Name) })
}

func TestATransformerPassesTheChecksAndTheRaces(t *testing.T) {
	testenv.Long(t)
	for _, use := range []backend.LibraryUse{backend.FasterLibraries, backend.RequireLibraries} {
		t.Run(fmt.Sprint(use), func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80", emulator.CuDNN+"on", emulator.CuBLASLt+"on") {
				return
			}
			for _, precision := range []dtype.Precision{dtype.Full, dtype.BFloat} {
				for _, c := range languageCases("gpt2, loss in pieces", "gpt2, frequent tokens", "gpt2, generating", "llama, sampling from many tokens") {
					if _, err := c.In(conform.Setting{Precision: precision, Libraries: backend.Libraries{Use: use}}).Check(t.Context(), gpuAt(t, 0)); err != nil {
						t.Errorf("%s in %v: %v", c.Name, precision, err)
					}
				}
			}
		})
	}
}

// A case reports what was dropped only once all its numbers have come out right.
func TestATransformersWrongKernelIsDroppedAndTheRunIsRight(t *testing.T) {
	testenv.Exhaustive(t)
	for kernel, name := range map[string]string{
		"embed_wide": "gpt2, generating", "embed_grad_wide": "gpt2, AdamW", "layer_norm_wide": "gpt2, frequent tokens",
		"layer_norm_grad_wide": "gpt2, frequent tokens", "gelu_wide": "GELU", "swiglu_wide": "SwiGLU", "token_loss": "gpt2, loss in pieces",
		"matvec_1_row": "gpt2, generating", "matvec_4_rows": "gpt2, generating", "decode_wide": "gpt2, generating",
	} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			if emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80", "GPUBENCH_EMULATED_BROKEN="+kernel+"_bf16") {
				_, err := languageCases(name)[0].In(conform.Setting{Precision: dtype.BFloat}).Check(t.Context(), gpuAt(t, 0))
				if err == nil || !strings.Contains(err.Error(), kernel+"_bf16 ") {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}
