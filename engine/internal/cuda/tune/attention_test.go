package tune_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

func attending(t *testing.T, precision dtype.Precision) backend.Program {
	shape := ops.Shape{N: 3, H: 1, W: 20, C: 4 * 64}
	program := cudatest.Training(t, shape, func(b *graph.Builder, x graph.Value) graph.Value {
		x = b.Add("sum", x, b.Variable("x", shape), false)
		return b.Dense("head", b.Attend("op", x, graph.Attention{Heads: 2, KeyHeads: 1, RotaryTheta: 100, Dropout: 0.2}), graph.Linear{Outputs: 3})
	})
	program.Precision = precision
	return program
}

// wantDropped checks that a kernel is named as a problem and no longer launched. With no kernel it wants no problem.
func wantDropped(t *testing.T, kernel string, choice backend.Choice, launches []kernels.Launch) {
	t.Helper()
	if !strings.Contains(choice.KernelProblem, kernel) || (choice.KernelProblem == "") != (kernel == "") {
		t.Errorf("the problem is %q, want %q", choice.KernelProblem, kernel)
	}
	for _, l := range launches {
		if l.Kernel.Name == kernel {
			t.Errorf("%s is still launched", l.Kernel.Name)
		}
	}
}

// trainOnce compares the gradients with the reference's.
func TestAttentionThatFailsItsCheckIsDropped(t *testing.T) {
	testenv.Exhaustive(t)
	for _, c := range []struct {
		broken    string
		precision dtype.Precision
	}{
		{"", dtype.TF32},
		{"", dtype.BFloat},
		{"", dtype.Half},
		{"attention_forward_64_bf16_sm80", dtype.BFloat},
		{"attention_query_grad_64_f16_sm80", dtype.Half},
		{"attention_key_grad_64_tf32_sm80", dtype.TF32},
		{"rotary_wide_bf16", dtype.BFloat},
	} {
		t.Run(c.precision.String()+" "+c.broken, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80", "GPUBENCH_EMULATED_BROKEN="+c.broken) {
				return
			}
			choice, launches := trainOnce(t, attending(t, c.precision))
			wantDropped(t, c.broken, choice, launches)
			plain := slices.ContainsFunc(launches, func(l kernels.Launch) bool { return l.Kernel.Module == "attention_plain_f32_sm50" })
			if plain != strings.HasPrefix(c.broken, "attention") {
				t.Errorf("that the plain attention is launched is %v", plain)
			}
		})
	}
}

func TestAttentionWithASlightlyWrongScaleIsDropped(t *testing.T) {
	testenv.Exhaustive(t)
	const scale, oneIn16 = 10, 1 << 19 // the word of the arguments that begins with it, and a step of its fraction
	for _, kernel := range []string{"attention_forward_64_bf16_sm80", "attention_query_grad_64_bf16_sm80", "attention_key_grad_64_bf16_sm80"} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80") {
				return
			}
			program, g := attending(t, dtype.BFloat), tuner(t, 0).GPU
			g.Driver = &tampering{Driver: g.Driver, name: kernel, change: func(words []uint64) { words[scale] += oneIn16 }}
			must(t, tuner(t, 0).Tune(t.Context(), program))
			if choice, _ := tuner(t, 0).Choice(program); !strings.Contains(choice.KernelProblem, kernel+" was off by") {
				t.Errorf("the problem is %q", choice.KernelProblem)
			}
		})
	}
}

// The last block of decode_grouped has work only near the end of the cache, so that is where it must be checked.
func TestGenerationGoesOnWithoutAKernelOfTheCache(t *testing.T) {
	for _, broken := range []string{"", "cache_fill_wide_bf16", "decode_grouped_bf16", "decode_join_bf16"} {
		t.Run("without "+broken, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80", "GPUBENCH_EMULATED_BROKEN="+broken) {
				return
			}
			const prompt, capacity = 3, 70
			model, err := models.NewTransformer(presets.Transformer{
				Family: presets.Llama, Depth: 1, Heads: 2, KVHeads: 1, Width: 80, Hidden: 8, Context: capacity, Vocabulary: 13, NormEpsilon: 1e-5, RopeTheta: 100,
			})
			must(t, err)
			program := backend.Program{
				Model: model.Generating(graph.Generation{Capacity: capacity}), Precision: dtype.BFloat,
				Passes: []plan.Pass{{Mode: plan.Generate, Batch: 1, Tokens: prompt}, {Mode: plan.Generate, Batch: 1, Tokens: 1}},
			}
			logits := func(b backend.Backend) []float32 {
				params, streams, values := cudatest.Noise(model.Sizes.Len(plan.Params), 1), make([]float32, capacity), make([]float32, model.Logits)
				for i := range params {
					params[i] /= 4
				}
				copy(ops.Ints(streams), []int32{1, 2, 3})
				must(t, errors.Join(b.Write(plan.Params, params), b.Write(plan.Streams, streams)))
				for i, pass := range program.Passes {
					_, err := backend.Do(t.Context(), b, backend.Work{Mode: plan.Generate, Samples: 1, Tokens: pass.Tokens, Step: ops.Step{Position: uint32(i * prompt)}})
					must(t, err)
				}
				must(t, errors.Join(b.Read(plan.Logits, values), b.Close()))
				return values
			}
			if distance := conform.Distance(logits(open(t, program)), logits(reference.Open(program))); distance > program.Precision.Tolerance() {
				t.Errorf("the logits are off by %.2g", distance)
			}
			choice, err := tuner(t, 0).Choice(program)
			must(t, err)
			for _, pass := range program.Passes {
				compiled, err := tuner(t, 0).Compile(program, pass)
				must(t, err)
				wantDropped(t, broken, choice, compiled.Body)
			}
		})
	}
}
