package watch

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

type processes = []monitor.GPUProcess

func gpu(uuid string, utilization float64, listed processes) monitor.GPU {
	return monitor.GPU{UUID: uuid, UtilizationPercent: &utilization, Processes: listed}
}

// accountOf takes a sample each second, of a program that keeps one core busy, and whose one process is 10.
func accountOf(seconds int, program bool, gpusAt func(second int) []monitor.GPU) *account {
	at := func(second int) monitor.Sample {
		return monitor.Sample{Time: time.Unix(int64(second), 0), Host: monitor.Host{ProcessCPUSeconds: new(float64(second))}, GPUs: gpusAt(second)}
	}
	var owners *ownership
	if program {
		owners = newOwnership(at(0).GPUs)
	}
	a := newAccount(result.Run{Config: engine.Config{Mode: "watch"}, Machine: monitor.Machine{Cores: 8}}, at(0), owners)
	for second := 1; second <= seconds; second++ {
		if program {
			owners.see(at(second).GPUs, func(pid int) bool { return pid == 10 })
		}
		a.add(at(second), usage{runnable: 1}, 0)
	}
	return a
}

func kinds(findings []result.Finding) (all string) {
	for _, finding := range findings {
		all += " " + finding.Kind
	}
	return strings.TrimSpace(all)
}

func TestWhichGPUsAreTheProgramsAndWhatFollows(t *testing.T) {
	ours, neighbour, unnamed := monitor.GPUProcess{PID: 10, Name: "python"}, monitor.GPUProcess{PID: 77, Name: "python"}, monitor.GPUProcess{PID: 88}
	type gpus = []monitor.GPU
	quiet := gpus{gpu("a", 0, nil), gpu("b", 0, nil)}
	for name, c := range map[string]struct {
		before, early, late gpus
		used, kinds         string
	}{
		"a neighbour starts on another": {quiet, quiet, gpus{gpu("a", 10, processes{ours}), gpu("b", 99, processes{neighbour})}, "a", "input-bound"},
		"a slow start is not input":     {quiet, quiet, gpus{gpu("a", 95, processes{ours}), quiet[1]}, "a", "inconclusive gpus-idle"},
		"a neighbour joins": {
			quiet, gpus{gpu("a", 95, processes{ours}), quiet[1]}, gpus{gpu("a", 95, processes{ours, neighbour}), quiet[1]}, "a", "shared gpus-idle",
		},
		"the host's ids": {
			gpus{gpu("a", 99, processes{{PID: 5}}), quiet[1]}, quiet, gpus{gpu("a", 99, processes{{PID: 5}}), gpu("b", 95, processes{unnamed})}, "b", "inconclusive",
		},
		"several ranks in a container": {quiet, quiet, gpus{gpu("a", 95, processes{unnamed, {PID: 89}}), gpu("b", 95, processes{{PID: 89}})}, "ab", "inconclusive"},
		"no list of processes":         {quiet, quiet, gpus{quiet[0], gpu("b", 95, nil)}, "b", "inconclusive gpus-idle"},
		"only a neighbour computes":    {quiet, quiet, gpus{quiet[0], gpu("b", 95, processes{neighbour})}, "", ""},
	} {
		run := accountOf(30, true, func(second int) gpus { return []gpus{c.before, c.early, c.late}[(second+19)/20] }).result(nil)
		used := ""
		for _, gpu := range run.UsedGPUs() {
			used += gpu.UUID
		}
		if used != c.used || kinds(run.Findings) != c.kinds {
			t.Errorf("%s: used %q with %v, want %q with [%s]", name, used, run.Findings, c.used, c.kinds)
		}
	}
}

func TestLiveFindingsOfTheMachineForgetThePast(t *testing.T) {
	hotAtFirst := func(second int) []monitor.GPU {
		g := gpu("a", 99, nil)
		g.ThrottleReasons = slices.Repeat([]string{"thermal"}, max(1-second/30, 0))
		return []monitor.GPU{g}
	}
	for seconds, want := range map[int]string{20: "throttled", 31: "throttled", 40: ""} {
		a := accountOf(seconds, false, hotAtFirst)
		if live, final := kinds(a.live), kinds(a.result(nil).Findings); live != want || final != "throttled" {
			t.Errorf("after %d s: [%s] live and [%s] in all", seconds, live, final)
		}
	}
}

func TestImportingIsNotShownAsInputBound(t *testing.T) {
	for seconds, want := range map[int]string{5: "", 20: "input-bound"} {
		a := accountOf(seconds, true, func(int) []monitor.GPU { return []monitor.GPU{gpu("a", 0, nil)} })
		if live, final := kinds(a.live), kinds(a.result(nil).Findings); live != want || final != "input-bound" {
			t.Errorf("after %d s: [%s] live and [%s] in all", seconds, live, final)
		}
	}
}
