package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gpubench-tui/internal/result"
)

func TestCausesLeadAndTheirEffectsYield(t *testing.T) {
	hot := slowed("thermal", 100, 900)
	check(t, Findings, map[string]scenario{
		"starved of input":             {healthy(cores(100, 1), waits(5, "stream")), "cpu-starved input-bound", "Deal with `cpu-starved` first. Try `--pipeline"},
		"starved, with a high ceiling": {healthy(onCPU, cores(100, 4), waits(0.1, "stream"), ceiling(12800)), kindCPUStarved, ""},
		"hot, and waiting":             {healthy(hot, waits(5, "stream")), "input-bound throttled", "Deal with `input-bound` first. Improve"},
		"hot, with gaps":               {healthy(hot, utilization(35)), "throttled launch-bound", "Deal with `throttled` first. Try `--batch"},
		"hot, beside a spare":          {healthy(hot, spareGPU, on(t4, "fp32")), "throttled gpus-idle", fewerGPUs},
		"shared, with gaps":            {healthy(busyBefore(90, 0), utilization(35)), kindShared, ""},
	})
	check(t, Watched, map[string]scenario{
		"waiting beside a tenant": {healthy(busyBefore(25, 0), utilization(25), cores(10, 0)), kindShared, ""},
	})
}

func TestAProgramThatIsStartingUpIsNotYetWaiting(t *testing.T) {
	loading := healthy(utilization(0), cores(10, 0))
	for elapsed, want := range map[time.Duration]string{14 * time.Second: "", 15 * time.Second: kindWaiting} {
		if kinds, _ := spell(BeforeWork(Watched(loading), elapsed)); kinds != want {
			t.Errorf("after %v: [%s], want [%s]", elapsed, kinds, want)
		}
	}
}

func TestEverySteadyRunOnAGPULeadsWithOneVerdict(t *testing.T) {
	alone := []string{kindComputeBound, kindInconclusive}
	verdicts := append([]string{
		kindCPUStarved, kindInputBound, kindWaiting, kindShared, kindThrottled, kindLaunchBound, kindCommunicationBound,
	}, alone...)
	rapid.Check(t, func(t *rapid.T) {
		run := anyRun(t, "cuda:0")
		run.Segments[0].Steps += leastTimedSteps
		for _, judge := range []func(result.Run) []result.Finding{Findings, Watched} {
			found := judge(run)
			kinds, words := spell(found)
			if len(found) == 0 || !slices.Contains(verdicts, found[0].Kind) {
				t.Fatalf("no verdict leads [%s]", kinds)
			}
			for _, f := range found[1:] {
				yields := !slices.Contains(alone, f.Kind) && !slices.Contains(alone, found[0].Kind) && strings.HasPrefix(f.Next, "Deal with `"+found[0].Kind)
				if slices.Contains(verdicts, f.Kind) && !yields {
					t.Fatalf("[%s] disagree:\n%s", kinds, words)
				}
			}
		}
	})
}
