package e2e

import (
	"math"
	"strings"
	"sync"
	"testing"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/test/testenv"
)

func kindsOf(findings []result.Finding) string {
	var kinds []string
	for _, finding := range findings {
		kinds = append(kinds, finding.Kind)
	}
	return strings.Join(kinds, " ")
}

func TestWatchOfOddGPUs(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const desktop = "UTILIZATION=25 MEMORY_USED=1500000000 PROCESSES=none"
	var cases sync.WaitGroup // they only sleep, so more run at once than t.Parallel would allow
	defer cases.Wait()
	for name, c := range map[string]struct {
		script, findings, warnings, says string
		// watts is both the mean power and the energy in a second, and 0 where they must be missing.
		watts float64
	}{
		"lost":                {"UTILIZATION=0/99/99/99/!15 POWER_MW=68000 POWER_LIMIT_MW=70000", "", "gpu-lost", "lost the GPU, so this run has no verdict", 0},
		"energy sticks":       {"POWER_MW=60000 ENERGY_MJ=5000", "inconclusive", "", "", 60},
		"energy dips":         {"POWER_MW=60000 ENERGY_MJ=9000000000/0/9000090000", "inconclusive", "", "", 60},
		"energy jumps":        {"POWER_MW=60000 ENERGY_MJ=0/30000/9000000000", "inconclusive", "", "", 60},
		"four megawatts":      {"POWER_MW=4000000000 POWER_LIMIT_MW=70000", "inconclusive", "", "", 0},
		"idle, with no CPU":   {"UTILIZATION=0/9", "waiting", "", "waits on something else", 0},
		"busy, doing little":  {"UTILIZATION=0/100 POWER_MW=40000 POWER_LIMIT_MW=400000", "launch-bound", "", "did little", 40},
		"neither":             {"UTILIZATION=0/68", "inconclusive", "", "a kernel ran 68% of the time", 0},
		"a T4 at its cap":     {"CLOCK_REASONS=4 SM_CLOCK=750 MAX_SM_CLOCK=1590", "inconclusive", "", "", 0},
		"a lowered cap":       {"CLOCK_REASONS=4 SM_CLOCK=750 MAX_SM_CLOCK=1590 POWER_LIMIT_MW=60000 DEFAULT_POWER_LIMIT_MW=70000", "throttled", "", "from 70 to 60 W", 0},
		"a laptop":            {"CLOCK_REASONS=32 SM_CLOCK=2000 MAX_SM_CLOCK=2100 TEMPERATURE=55", "inconclusive", "", "", 0},
		"one slow sample":     {"CLOCK_REASONS=0/0/0/8/0", "inconclusive", "", "", 0},
		"a desktop":           {desktop + " GRAPHICS_PROCESSES=5000001:900000000", "", "", "", 0},
		"nobody is listed":    {desktop, "shared", "", "already 25% busy", 0},
		"WSL2 lacks a figure": {"UTILIZATION=!999 MEMORY_USED=0/0/900000000", "inconclusive", "", "does not report its utilization", 0},
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				u := withNVML(t, 1, strings.Fields("UTILIZATION=0/99 "+c.script)...)
				run := u.run(0, "watch", "--json", "-", "--", "sleep", "3").says(c.says).runs()[0]
				if kindsOf(run.Findings) != c.findings || kindsOf(run.Warnings) != c.warnings || run.GPUs[0].Lost != (c.warnings != "") {
					t.Errorf("findings %v, warnings %v, lost: %v", run.Findings, run.Warnings, run.GPUs[0].Lost)
				}
				for _, watts := range []float64{run.PowerWatts(), run.EnergyJoules() / run.Seconds.Total} {
					if math.IsNaN(watts) != (c.watts == 0) || math.Abs(watts-c.watts) > 0.1 {
						t.Errorf("%v W and %v J in %v s", run.PowerWatts(), run.EnergyJoules(), run.Seconds.Total)
					}
				}
			})
		})
	}
}

func TestARunWhoseGPUIsLostHasNoVerdict(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := withNVML(t, 1, "UTILIZATION=0/99/99/99/!15", "POWER_MW=68000", "POWER_LIMIT_MW=70000")
	keepToOneCore(t)
	run := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--device", "cuda", "--batch", "2", "--duration", "1.5s", "--no-eval", "--json", "-").
		says("lost the GPU").runs()[0]
	if gpu := run.GPUs[0]; len(run.Findings) > 0 || !gpu.Lost || gpu.MeanUtilizationPercent != nil || gpu.EnergyJoules != nil {
		t.Errorf("%v, with %+v", run.Findings, gpu)
	}
}

func TestWatchListsGraphicsProcessesOnce(t *testing.T) {
	t.Parallel()
	o := withNVML(t, 1, "PROCESSES=5000001:500", "GRAPHICS_PROCESSES=5000001:500+5000002:900").run(0, "watch", "--once")
	if o.says("process 5000001, 500 B", "process (graphics) 5000002, 900 B"); strings.Count(o.stdout, "5000001") != 1 {
		t.Error(o.stdout)
	}
}
