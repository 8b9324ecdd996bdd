package verdict

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

// generating is a model of a billion weights, on a GPU of 1,000 GB/s and 100 TFLOP/s in half precision.
func generating(batch int, stepsPerSecond float64, precision string) change {
	return func(r *result.Run, s *result.Segment, _ *result.GPU) {
		bytes := map[string]int64{"bf16": 2e9, "fp32": 4e9}[precision]
		r.Config = engine.Config{Mode: "generate", Batch: batch, Precision: precision, FLOPsPerSample: 2e9, TokensPerSample: 1, BytesPerStep: bytes}
		r.Data = engine.Data{TrainSamples: 1}
		if s.Device != "cpu" {
			r.Device = engine.Device{
				MemoryBytesPerSecond: 1e12, Precisions: []string{"fp32", "fp16", "bf16"},
				Peaks: map[string]engine.Peak{"fp32": {FLOPsPerSecond: 20e12}, "bf16": {FLOPsPerSecond: 100e12}},
			}
		}
		s.Precision, s.Steps, s.SamplesPerSecond = precision, int64(10*stepsPerSecond), new(stepsPerSecond*float64(batch))
		s.Arithmetic, s.TokenRates = result.ArithmeticAt(s.SamplesPerSecond, r.Config, r.Device), result.TokenRatesAt(s.Speed, r.Config, r.Device)
	}
}

func TestGeneration(t *testing.T) {
	manySMs := inGPU(func(g *result.GPU) { g.MeanSMActivityPercent = new(80.0) })
	noLibraries := inRun(func(r *result.Run) { r.Config.CuDNNMissing, r.Config.CuBLASLtMissing = true, true })
	check(t, Findings, map[string]scenario{
		"one stream": {healthy(generating(1, 350, "bf16"), noLibraries), kindMemoryBound,
			"1.86 GiB of weights and cache, which comes to 700 GB/s, or 70% of the GPU's memory bandwidth, for only 700 GFLOP/s (under 1% of its bf16 peak). " +
				"Try `--batch 4`, if it fits: the streams share one read of the weights. For a faster stream, take a GPU with more memory bandwidth"},
		"in fp32":        {healthy(generating(1, 200, "fp32")), kindMemoryBound, "halve the bytes with `--precision mixed`"},
		"many streams":   {healthy(generating(128, 250, "bf16")), kindComputeBound, "(64% of its bf16 peak) and 50% of its memory bandwidth"},
		"near no limit":  {healthy(generating(1, 100, "bf16"), manySMs), kindInconclusive, "20% of its memory bandwidth"},
		"seldom at work": {healthy(generating(1, 100, "bf16"), utilization(30)), kindLaunchBound, "`--batch 4`"},
		"no peak is known": {
			healthy(generating(1, 40, "bf16"), inSegment(func(s *result.Segment) { s.BandwidthPercent = nil })), kindInconclusive, "`--batch 4`",
		},
		"on a CPU":          {healthy(onCPU, generating(1, 5, "fp32")), kindMemoryBound, "20.0 GB/s, and does only 0.500 FLOP for each byte"},
		"batched, on a CPU": {healthy(onCPU, generating(32, 2, "fp32")), kindComputeBound, ""},
		"in a CPU's cache":  {healthy(onCPU, generating(1, 5, "fp32"), inRun(func(r *result.Run) { r.Config.FLOPsPerSample, r.Config.BytesPerStep = 2e6, 4e6 })), kindComputeBound, ""},
	})
}

func TestSteadyGenerationAlwaysHasOneVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := healthy(generating(rapid.IntRange(1, 512).Draw(t, "batch"), rapid.Float64Range(1, 5000).Draw(t, "steps"), "bf16"),
			utilization(rapid.Float64Range(0, 100).Draw(t, "utilization")))
		if kinds, words := spell(Findings(run)); len(strings.Fields(kinds)) != 1 || strings.Contains(words, "n/a") || strings.Contains(words, "all the data") {
			t.Fatalf("[%s] %s", kinds, words)
		}
	})
}

func TestATransformerIsToldOfTokensAndCuBLASLt(t *testing.T) {
	transformer := func(edit func(*engine.Config)) change {
		return inRun(func(r *result.Run) {
			r.Config.TokensPerSample, r.Data = 10, engine.Data{TrainSamples: 2000}
			edit(&r.Config)
		})
	}
	check(t, Findings, map[string]scenario{
		"no cuDNN":     {healthy(transformer(func(c *engine.Config) { c.CuDNNMissing = true })), kindComputeBound, ""},
		"broken cuDNN": {healthy(transformer(func(c *engine.Config) { c.CuDNNProblem = "cuDNN is too old; renew it" })), kindComputeBound, ""},
		"no cuBLASLt": {
			healthy(transformer(func(c *engine.Config) { c.CuBLASLtMissing = true })), kindComputeBound + " " + kindNoCuBLASLt, "nvidia-cublas-cu12",
		},
		"broken cuBLASLt": {
			healthy(transformer(func(c *engine.Config) { c.CuDNNProblem = "cuBLASLt failed; renew it" })), kindComputeBound + " " + kindCuDNNFailed, "To use cuBLASLt, renew it",
		},
		"input": {healthy(transformer(func(*engine.Config) {}), waits(5, "cached"), ceiling(12800)), kindInputBound, "128,000 tokens/s, against 64,000"},
	})
}
