package engine

import (
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestAFailedGraphIsReportedWithItsSegmentsSpeed(t *testing.T) {
	testenv.Long(t)
	for name, c := range map[string]struct{ device, rule, want string }{
		"no failure":    {"cuda:0", "none:1:1", ""},
		"at capture":    {"cuda:0", "cuStreamEndCapture:1:901", "error 901 in cuStreamEndCapture"},
		"on one of two": {"cuda:0+1", "cuGraphLaunch:2:2", "error 2 in cuGraphLaunch"},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL="+c.rule) {
				return
			}
			job := replicaJob(t, c.device, 4)
			job.Limits, job.NoEval = Limits{Epochs: 2}, true
			var problems []string // the latest of each segment
			move := afterEpochs(Control{Device: "cpu"})
			seen := follow(t, job, func(event Event, controls chan<- Control, stop func()) {
				if event.Setup != nil {
					problems = append(problems, "")
				}
				if problem := event.Totals.Speed.GraphProblem; problem != "" {
					problems[len(problems)-1] = problem
				}
				move(event, controls, stop)
			})
			if seen.Status != Finished || len(problems) != 2 {
				t.Fatalf("%+v", seen)
			}
			if onGPU := problems[0]; !strings.Contains(onGPU, c.want) || (onGPU == "") != (c.want == "") || problems[1] != "" {
				t.Errorf("the GPU and then the CPU had the problems %q, want %q and none", problems, c.want)
			}
		})
	}
}
