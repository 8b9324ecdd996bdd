package e2e

import (
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestOneGPUAgainstAllGivesScalingEfficiency(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t, emulator.Env(t, 3)...)
	o := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--data", "synthetic", "--device", "cuda:0,cuda:all",
		"--batch", "2", "--steps", "8", "--json", "-").says("Scaling efficiency", "Summing gradients")
	for _, wrong := range []string{"Different work", "should have had the same"} {
		if strings.Contains(o.stdout+o.stderr, wrong) {
			t.Errorf("%q in:\n%s", wrong, o.stderr)
		}
	}
	for i, run := range o.runs() {
		gpus := 1 + 2*i
		if len(run.UsedGPUs()) != gpus || run.Samples != int64(16*gpus) || run.Config.Batch != 2 || (run.Seconds.Communication > 0) != (gpus > 1) {
			t.Errorf("%s used %d GPUs for %d samples, in %+v", run.Config.Device, len(run.UsedGPUs()), run.Samples, run.Seconds)
		}
	}
}
