package models

import (
	"math"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

func build(preset presets.Preset, classes int) (*graph.Model, error) {
	return New(preset, Sample(preset), classes)
}

func TestBuiltinPresetsHaveThePublishedSizes(t *testing.T) {
	for name, want := range map[string]struct {
		parameters int
		gflop      float64
	}{
		"mnist": {1_199_882, 0.072}, "mnist-keras": {600_810, 0.036}, "cats-dogs": {3_453_121, 1.38},
		"sensor": {3_853_187, 0.233}, "inception-v3": {23_834_568, 34.2}, "resnet-50": {25_557_032, 24.3},
	} {
		preset, err := presets.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		model, err := build(preset, preset.Data.Classes)
		if err != nil {
			t.Fatal(err)
		}
		gflop := 0.0
		for _, layer := range model.Layers {
			gflop += float64(layer.TrainFLOPs) / 1e9
		}
		if model.Parameters() != want.parameters || math.Abs(gflop/want.gflop-1) > 0.01 {
			t.Errorf("%s has %d parameters and %.4g GFLOP a sample, want %+v", name, model.Parameters(), gflop, want)
		}
	}
}

func TestFLOPsAreThoseOfThePlan(t *testing.T) {
	for _, first := range []string{`"conv", filters = 2`, `"maxpool"`, `"avgpool"`, `"dropout"`, `"batchnorm"`} {
		text := "[model]\ninput = [3, 8, 8]\nlayers = [{type = " + first + `}, {type = "conv", filters = 4}, {type = "dense"}]`
		preset, err := presets.Parse("my.toml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		model, err := build(preset, 10)
		if err != nil {
			t.Fatal(err)
		}
		var forward, train int64
		for _, layer := range model.Layers {
			forward, train = forward+layer.ForwardFLOPs, train+layer.TrainFLOPs
		}
		for mode, got := range map[plan.Mode]int64{plan.Infer: forward, plan.Train: train} {
			if want := plannedFLOPs(t, model, mode); got != want {
				t.Errorf("with %s first, mode %d counts %d FLOP, and its plan has %d", first, mode, got, want)
			}
		}
	}
}

func plannedFLOPs(t *testing.T, model *graph.Model, mode plan.Mode) (total int64) {
	pass, err := model.Graph(plan.Pass{Mode: mode, Batch: 1}, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range pass.Lower().Calls {
		var g ops.Geometry
		switch op := call.Op.(type) {
		case ops.Conv:
			g = op.Geometry
		case ops.ConvInputGrad:
			g = op.Geometry
		case ops.ConvFilterGrad:
			g = op.Geometry
		}
		total += 2 * int64(g.Out.Len()*g.FilterLen())
	}
	return total
}

func TestBinaryModelWidensBeyondTwoClasses(t *testing.T) {
	preset, _ := presets.Load("cats-dogs")
	for classes, logits := range map[int]int{2: 1, 3: 3, 10: 10} {
		if model, err := build(preset, classes); err != nil || model.Logits != logits {
			t.Errorf("%d classes: %v, %v", classes, model, err)
		}
	}
}

func TestImpossibleModelsAreRefusedByLineAndLayer(t *testing.T) {
	const dense = `{type = "dense"}`
	for _, c := range []struct{ second, third, want string }{
		{`{type = "conv", filters = 4, kernel = [3, 9]}`, dense, "line 5: layer 2 (conv): its 3 x 9 kernel is larger than its 6 x 6 input"},
		{`{type = "maxpool", size = 7}`, dense, "layer 2 (maxpool): its 7 x 7 kernel is larger"},
		{`{type = "maxpool", size = 2, padding = 2}`, dense, "layer 2 (maxpool): its padding"},
		{`{type = "conv", filters = 1000000, padding = 256}`, dense, "the limit is 2,000,000,000; use a narrower layer"},
		{`{type = "conv", filters = 1000000, padding = 256}`, dense, "layer 2 (conv): its output is too large"},
		{`{type = "dense", units = 1000000}`, `{type = "dense", units = 1000000}`, "line 6: layer 3 (dense): its weight tensor is too large"},
		{`{type = "batchnorm"}`, `{type = "dropout"}`, "layer 3 (dropout): the model ends in a 4 x 6 x 6 image"},
		{`{type = "globalpool"}`, `{type = "dense", units = 4}`, "10 classes need 10 outputs, not 4"},
	} {
		text := "[model]\ninput = [1, 8, 8]\nlayers = [\n{type = \"conv\", filters = 4},\n" + c.second + ",\n" + c.third + "]"
		preset, err := presets.Parse("my.toml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if _, err = build(preset, 10); err == nil || !strings.HasPrefix(err.Error(), "my.toml: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
