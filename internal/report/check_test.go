package report

import (
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
)

func checkRun(name string, teraFLOPs, price float64, more ...result.Check) result.Run {
	run := result.Run{Name: name, Status: engine.Finished, Config: engine.Config{Mode: result.CheckMode}}
	var items []result.Check
	for gpu := range 2 {
		items = append(items,
			result.Check{Name: "cuda", GPU: &gpu, Status: result.OK},
			result.Check{Name: "matmul-fp32", GPU: &gpu, Value: new(19.0), Unit: "TFLOP/s", Status: result.OK},
			result.Check{Name: "matmul-half", GPU: &gpu, Value: new(teraFLOPs + float64(gpu)), Unit: "TFLOP/s", Status: result.OK, Method: "cuBLASLt"})
	}
	run.SetChecks(append(items, more...))
	run.SetPrice(price)
	return run
}

var (
	slowCopy  = result.Check{Name: "upload", GPU: new(0), Status: result.Warn, Why: "It is slow.", Next: "Try numactl."}
	slowCard  = result.Check{Name: "spread", GPU: new(1), Status: result.Fail, Why: "It lags.", Next: "Return it."}
	cappedGPU = result.Check{Name: "power-limit", GPU: new(1), Value: new(200.0), Unit: "W", Status: result.Fail, Why: "It is capped.", Next: "Lift it."}
)

func TestACheckEndsWithItsLikeliestCause(t *testing.T) {
	stopped, stoppedLate := checkRun("m", 300, 1, slowCopy), checkRun("m", 300, 1, cappedGPU)
	for _, run := range []*result.Run{&stopped, &stoppedLate} {
		run.Status = engine.Stopped
		run.SetChecks(run.Checks)
	}
	for _, c := range []struct {
		run  result.Run
		want string
	}{
		{checkRun("m", 300, 1), "Passed: nothing speaks against keeping it."},
		{checkRun("m", 300, 1, slowCopy), "Passed, with 1 warning. GPU 0, upload: It is slow. Next: Try numactl."},
		{checkRun("m", 300, 1, slowCopy, slowCard, cappedGPU), "Failed on 2 items, with 1 warning. GPU 1, power-limit: It is capped. Next: Lift it."},
		{checkRun("m", 300, 1, result.Check{Name: "sustained", GPU: new(2), Status: result.Skipped}), "Passed, but 1 GPU could not be tested under load."},
		{stopped, "No verdict: the check was stopped before its end."},
		{stoppedLate, "Failed on 1 item. GPU 1, power-limit: It is capped. Next: Lift it."},
	} {
		if got := string(Text(compare.Of([]result.Run{c.run}))); !strings.HasSuffix(got, "\n"+c.want+"\n") {
			t.Errorf("want the last line %q, got:\n%s", c.want, got)
		}
	}
}

func TestOnlyMachinesThatPassedAndWereMeasuredAlikeAreRanked(t *testing.T) {
	runs := []result.Run{checkRun("a", 299.5, 3), checkRun("b", 599.5, 12), checkRun("c", 999, 1, cappedGPU)}
	const want = "2 of 3 machines passed. Failed: C (c). Fastest: B (b), 1,200 TFLOP/s (of those that passed). " +
		"Cheapest: A (a), 0.00500 per TFLOP/s-hour (of those that passed)."
	if got := Answer(compare.Of(runs))[0]; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	runs[1].Checks[2].Method, runs[1].Checks[5].Method = "register loop", "register loop"
	if c := compare.Of(runs); c.Fastest != nil || c.Cheapest != nil || !strings.Contains(string(Text(c)), "not measured alike") {
		t.Errorf("with two methods:\n%s", Text(c))
	}
	runs[2].Checks[2].Method, runs[2].Checks[5].Method = "register loop", "register loop"
	if got := string(Formats["markdown"](compare.Of([]result.Run{runs[0], runs[2]}))); !strings.Contains(got, "| Measured by | cuBLASLt | register loop |") {
		t.Errorf("with a failed machine of another method:\n%s", got)
	}
	job := result.Run{Name: "job", Status: engine.Finished, Seconds: engine.Seconds{Total: 100}}
	runs[2].Seconds.Total = 1
	if c := compare.Of([]result.Run{job, runs[2]}); c.Fastest != nil || !strings.Contains(string(Text(c)), "It is capped.") {
		t.Errorf("beside a job:\n%s", Text(c))
	}
}

func TestLikeMachinesAreTooCloseToCall(t *testing.T) {
	answer := Answer(compare.Of([]result.Run{checkRun("a", 299.5, 3), checkRun("b", 300.5, 6)}))[0]
	if !strings.HasSuffix(answer, "Fastest: B (b), 602 TFLOP/s (too close to call). Cheapest: A (a), 0.00500 per TFLOP/s-hour.") {
		t.Error(answer)
	}
}

func TestACheckKeepsTextAsTextInEveryFormat(t *testing.T) {
	const hostile = "=1+1\x1b[2J<script>|[x](y)"
	item := result.Check{Name: hostile, GPU: new(99), Value: new(1.0), Unit: hostile, Basis: hostile, Status: hostile, Why: hostile, Next: hostile, Method: hostile}
	failing := item
	failing.Status = result.Fail
	run := checkRun(hostile, 1, 1, item, failing)
	for _, runs := range [][]result.Run{{run}, {run, checkRun("b", 1, 1)}} {
		for format, never := range map[string]string{"text": "\x1b", "markdown": "[x](y)", "html": "<script>", "csv": ",=1+1", "json": "\x1b"} {
			if got := string(Formats[format](compare.Of(runs))); strings.Contains(got, never) || strings.Contains(got, "\x1b") || !strings.Contains(got, "1+1") && !strings.Contains(got, "1&#43;1") {
				t.Errorf("%s has:\n%s", format, got)
			}
		}
	}
}
