package e2e

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

const tinyTransformer = `
[model.transformer]
family = "llama"
depth = 1
heads = 2
width = 16
context = 12
[train]
batch = 4
steps = 40
optimizer = { type = "adamw", lr = 0.03 }
clip = 1
`

func TestAHostsGPUsGenerateWhatThisMachineDoes(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	n := newNetwork(t)
	host := n.add("pair", machineOptions{env: append(emulator.Env(t, 2), "GPUBENCH_EMULATED_MEMORY_CLOCK_MHZ=1000")})
	letters := strings.Repeat("ab\x1bdé\n", 60)
	common := []string{"run", n.write("letters.toml", tinyTransformer), "--threads", "1", "--data", "letters.txt", "--json", "-"}
	n.write("letters.txt", letters)
	n.run(0, append(common, "--device", "cpu", "--save", "weights")...)
	host.write("letters.txt", letters)
	host.write("weights", n.read("weights"))

	generate := append(slices.Clone(common), "--mode", "generate", "--load", "weights", "--prompt", "é\na", "--tokens", "7", "--temperature", "0", "--batch", "3")
	here := n.run(0, generate...).runs()[0]
	seen := n.run(0, append(generate, "--host", "pair", "--device", "cuda:all", "--precision", "fp32", "--price", "3.6")...)
	there := seen.runs()[0]
	if want := "b\x1bdé\nab"; *here.Text != want || *there.Text != want || here.Samples != 3*7 || there.Samples != 2*3*7 {
		t.Errorf("it wrote %q and %d tokens here, and %q and %d there", *here.Text, here.Samples, *there.Text, there.Samples)
	}
	if strings.Contains(seen.stdout+seen.stderr, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", seen.stderr)
	}
	// Each GPU reads the weights once for its three streams.
	speed := *there.TokensPerSecond
	bandwidth := 100 * speed / (2 * 3) * float64(there.Config.BytesPerStep) / there.Device.MemoryBytesPerSecond
	if math.Abs(*there.BandwidthPercent/bandwidth-1) > 1e-6 || math.Abs(*there.Cost.PerMillionTokens*speed/1000-1) > 1e-6 ||
		there.Config.BytesPerStep != here.Config.BytesPerStep || *there.Latency.FirstTokenSeconds <= 0 {
		t.Errorf("at %v tokens/s, the host has %v%% of its bandwidth, %+v and %+v", speed, *there.BandwidthPercent, there.Cost, there.Latency)
	}
}
