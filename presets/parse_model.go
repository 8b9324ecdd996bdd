package presets

import (
	"fmt"
	"strconv"
)

const maxLayers = 1000

// The bounds keep arithmetic on sizes far from overflow. Whether a model fits
// in memory is judged later, for the batch and the device.
var (
	imageSide = counting(1, 1_000_000)
	outputs   = counting(1, 1_000_000)
	window    = counting(1, 256)
	padding   = counting(0, 256)
	share     = between(0, 0.999999)
	epsilon   = between(1e-30, 1)
)

var builtinInputs = map[string][]float64{"inception-v3": {3, 299, 299}, "resnet-50": {3, 224, 224}}

func parseModel(t table) Model {
	t.allow("builtin", "input", "init", "loss", "layers", "transformer")
	if t.has("transformer") {
		t.allowInTransformer("transformer")
		return Model{Transformer: parseTransformer(t.child("transformer", "[model.transformer]"))}
	}
	m := Model{Loss: t.choice("loss", "cross-entropy", "binary-cross-entropy")}
	input := []float64{1, 1, 1}
	if t.has("builtin") {
		m.Builtin, m.Init = t.choice("builtin", "inception-v3", "resnet-50"), t.choice("init", "he", "torch", "glorot")
		input = builtinInputs[m.Builtin]
		if t.has("layers") {
			t.fail("layers", "it has both builtin and layers; remove one")
		}
	} else {
		t.require("input", "layers")
		m.Init, m.Layers = t.choice("init", "torch", "glorot", "he"), parseLayers(t)
	}
	if list, _ := t.values["input"].([]any); t.has("input") && len(list) != len(input) {
		t.fail("input", "input must be [channels, height, width], such as [3, 32, 32]")
	}
	for i, size := range t.numbers("input", input, imageSide) {
		m.Input[i] = int(size)
	}
	return m
}

func parseLayers(model table) []Layer {
	list := get[[]any](model, "layers", "a list of layers", nil)
	if len(list) == 0 || len(list) > maxLayers {
		model.fail("layers", "it has %d layers; a model has 1 to %d", len(list), maxLayers)
		return nil
	}
	layers := make([]Layer, len(list))
	for i, raw := range list {
		layers[i] = parseLayer(model.table("model.layers."+strconv.Itoa(i), fmt.Sprintf("layer %d", i+1), raw))
	}
	return layers
}

func parseLayer(t table) Layer {
	if !t.has("type") {
		t.allow("type", "filters", "kernel", "stride", "padding", "bias", "activation", "units", "size", "rate", "eps")
		t.require("type")
	}
	l := Layer{Line: t.line(""), Type: t.choice("type", "conv", "dense", "batchnorm", "maxpool", "avgpool", "globalpool", "dropout")}
	t.label += " (" + l.Type + ")"
	switch l.Type {
	case "conv":
		t.allow("type", "filters", "kernel", "stride", "padding", "bias", "activation")
		t.require("filters")
		l.Outputs, l.Bias = t.integer("filters", 1, outputs), t.boolean("bias", true)
		l.Kernel = t.pair("kernel", [2]int{3, 3}, window)
		l.Stride, l.Padding = t.pair("stride", [2]int{1, 1}, window), t.pair("padding", [2]int{}, padding)
	case "dense":
		t.allow("type", "units", "bias", "activation")
		l.Outputs, l.Bias = t.integer("units", 0, outputs), t.boolean("bias", true)
	case "batchnorm":
		t.allow("type", "eps", "activation")
		l.Epsilon = t.number("eps", 1e-5, epsilon)
	case "maxpool", "avgpool":
		t.allow("type", "size", "stride", "padding")
		l.Kernel = t.pair("size", [2]int{2, 2}, window)
		l.Stride, l.Padding = t.pair("stride", l.Kernel, window), t.pair("padding", [2]int{}, padding)
	case "globalpool":
		t.allow("type")
	case "dropout":
		t.allow("type", "rate")
		l.Rate = t.number("rate", 0.5, share)
	}
	l.ReLU = t.choice("activation", "none", "relu") == "relu"
	return l
}
