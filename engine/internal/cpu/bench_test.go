package cpu

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

// workloads are the presets, at batches that keep a step short. -cpu sets the threads.
var workloads = []struct {
	preset string
	batch  int
}{{"mnist", 64}, {"cats-dogs", 20}, {"sensor", 500}, {"inception-v3", 8}, {"resnet-50", 8}, {"shakespeare-small", 12}, {"gpt2", 1}}

func presetProgram(tb testing.TB, name string, batch int) backend.Program {
	preset, err := presets.Load(name)
	must(tb, err)
	model, err := models.New(preset, models.Sample(preset), cmp.Or(preset.Data.Classes, 65)) // Shakespeare has 65 characters
	must(tb, err)
	return backend.Program{Model: model, Optimizer: models.Optimizer(preset, model), Passes: []plan.Pass{{Batch: batch}}}
}

func eachWorkload(b *testing.B, measure func(*testing.B, *machine, backend.Work)) {
	for _, workload := range workloads {
		for i, device := range All(1) {
			b.Run(workload.preset+"/"+device.Info().Kernels, func(b *testing.B) {
				m, work := openTraining(b, All(runtime.GOMAXPROCS(0))[i], presetProgram(b, workload.preset, workload.batch))
				must(b, m.Submit(b.Context(), work))
				measure(b, m, work)
			})
		}
	}
}

// BenchmarkStep times whole training steps. Its GFLOP/s are those of direct
// convolution, so with Winograd's they can exceed kernel's BenchmarkPeak.
func BenchmarkStep(b *testing.B) {
	eachWorkload(b, func(b *testing.B, m *machine, work backend.Work) {
		b.ResetTimer()
		for range b.N { // b.Loop would time the first value of -cpu on every core
			must(b, m.Submit(b.Context(), work))
		}
		var flops int64
		for _, layer := range m.program.Model.Layers {
			flops += layer.TrainFLOPs
		}
		rate := float64(b.N*work.Samples) / b.Elapsed().Seconds()
		b.ReportMetric(rate, "samples/s")
		b.ReportMetric(rate*float64(flops)/1e9, "GFLOP/s")
	})
}

// BenchmarkLayers prints the best time of each call in a training step.
func BenchmarkLayers(b *testing.B) {
	eachWorkload(b, func(b *testing.B, m *machine, work backend.Work) {
		phases := slices.Concat(m.passes[work.Pass()], m.update)
		best := make([]time.Duration, len(phases))
		m.spaces[plan.Input] = work.Input
		defer m.returnInput()
		for b.Loop() {
			for i, p := range phases {
				start := time.Now()
				m.run(b.Context(), p)
				if took := time.Since(start); best[i] == 0 || took < best[i] {
					best[i] = took
				}
			}
		}
		var took time.Duration
		for i, p := range phases {
			took += best[i]
			if i+1 == len(phases) || phases[i+1].name() != p.name() {
				fmt.Printf("%-56s %9.3f ms%s\n", p.name(), took.Seconds()*1e3, convRate(p.op, took))
				took = 0
			}
		}
	})
}

func (p phase) name() string { return fmt.Sprintf("%s %T", p.layer, p.op) }

func geometryOf(op any) (g ops.Geometry, isConv bool) {
	switch op := op.(type) {
	case ops.Conv:
		return op.Geometry, true
	case ops.ConvInputGrad:
		return op.Geometry, true
	case ops.ConvFilterGrad:
		return op.Geometry, true
	}
	return g, false
}

func convRate(op any, took time.Duration) string {
	g, isConv := geometryOf(op)
	if !isConv {
		return ""
	}
	return fmt.Sprintf(" %6.1f GFLOP/s  %v", 2*float64(g.Out.Len()*g.FilterLen())/float64(took.Nanoseconds()), g)
}
