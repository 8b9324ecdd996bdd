package lower

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

var h100 = kernels.Target{Compute: 90, Multiprocessors: 132, Precision: dtype.BFloat}

func countLaunches(p *Compiled, prefix string) int {
	return len(slices.DeleteFunc(slices.Clone(p.Body), func(l kernels.Launch) bool { return !strings.HasPrefix(l.Kernel.Name, prefix) }))
}

func TestNormsTakeTheSumsAndTheDropoutBesideThem(t *testing.T) {
	program := cudatest.Language(t)
	p, err := Compile(program, program.Passes[0], kernels.Target{Multiprocessors: 1}.Launches)
	must(t, err)
	if sums, dropouts := countLaunches(p, "add_"), countLaunches(p, "dropout_"); sums != 0 || dropouts != 2 { // the embedding's, and the last branch's gradient
		t.Errorf("%d sums and %d dropouts are launches of their own", sums, dropouts)
	}

	program.Libraries.Use = backend.FasterLibraries
	lowered, err := program.Plan(program.Passes[0])
	must(t, err)
	for _, c := range Fuse(program, lowered) {
		if dense, ok := c.Op.(ops.Conv); ok && dense.Bias && !strings.HasSuffix(c.Layer, "c_attn") {
			t.Errorf("after a library, %s would add its bias in a pass of its own", c.Layer)
		}
	}
}

func TestDecodingLlamaIsFewLaunchesThatFillTheGPU(t *testing.T) {
	const layers, mostPerLayer, mostBeside = 16, 7, 6
	program := cudatest.Preset(t, "llama-1b", 1)
	program.Model, program.Precision = program.Model.Generating(graph.Generation{Capacity: 1024}), h100.Precision
	p, err := Compile(program, plan.Pass{Mode: plan.Generate, Batch: 1, Tokens: 1}, h100.Launches)
	must(t, err)
	if products := countLaunches(p, "matvec_1_row"); products != 4*layers+1 || len(p.Body) > layers*mostPerLayer+mostBeside {
		t.Errorf("%d of %d launches are matrix-vector products", products, len(p.Body))
	}
	for _, l := range p.Body {
		if strings.HasPrefix(l.Kernel.Name, "matvec") && l.Grid[0] < 2*h100.Multiprocessors {
			t.Errorf("a product of %v has %d blocks", l.Tensors[2].Dims, l.Grid[0])
		}
	}
}

func TestTheLossHoldsOnlyAPieceOfTheLogits(t *testing.T) {
	const batch = 30
	p, tokens := compilePreset(t, "gpt2", batch, h100), 0
	for _, l := range p.Body {
		if strings.HasPrefix(l.Kernel.Name, "token_loss") {
			gradient, logits := l.Tensors[1], l.Tensors[2]
			if tokens += l.Grid[0]; logits.Bytes() > pieceBytes || logits.Bytes() < pieceBytes/2 || gradient.Offset != logits.Offset {
				t.Errorf("a piece has the logits %+v, and their gradient at %d", logits, gradient.Offset)
			}
		}
	}
	if tokens != batch*1024 {
		t.Errorf("%d tokens are scored", tokens)
	}
}
