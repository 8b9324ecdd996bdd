package report

import (
	"fmt"
	"strings"
	"testing"

	"gpubench-tui/internal/compare"
)

func TestTheAnswer(t *testing.T) {
	lane := func(name string, speed, price float64, rest string) string {
		return fmt.Sprintf(`{"name": %q, "samples_per_second": %g, "cost": {"per_hour": %g, "currency": "$"}%s}`, name, speed, price, rest)
	}
	const (
		atLimit = `, "findings": [{"kind": "compute-bound", "next": "Take another GPU."}]`
		starved = `, "findings": [{"kind": "input-bound", "next": "Add workers."}]`
		inFP32  = `, "findings": [{"kind": "compute-bound", "next": "Take another GPU."}, {"kind": "full-precision", "next": "Try mixed."}]`
	)
	for want, runs := range map[string][]string{
		"2,000 samples/s on Tesla T4, 0.125 per million samples.\nNext (input-wait): Try more workers.": {full},
		"100 samples/s, $5.00 per million samples (stopped).\nNext (compute-bound): Take another GPU.":  {lane("a", 100, 1.8, `, "status": "stopped"`+atLimit)},
		"Watched for 9.00 s on T4, 23% busy (stopped).": {
			`{"status": "stopped", "config": {"mode": "watch"}, "seconds": {"total": 9}, "gpus": [{"name": "T4", "used": true, "mean_utilization_percent": 23}]}`,
		},
		"Fastest of 3 segments: 400 samples/s on cuda:0, fp16.": {`{"name": "a", "status": "finished", "segments": [{"device": "cpu"},
			{"device": "cuda:0", "precision": "fp16", "samples_per_second": 400}, {"device": "cuda:0", "precision": "fp32", "samples_per_second": 100}]}`},
		"": {lane("a", 100, 1.8, `, "status": "diverged"`)},
		"Fastest: B (b), 200 samples/s. Cheapest: A (a), $5.00 per million samples.\nNext, for A (full-precision): Try mixed.": {
			lane("a", 100, 1.8, inFP32), lane("b", 200, 7.2, starved),
		},
		"Fastest and cheapest: B (b), 200 samples/s, $2.50 per million samples.\nNext, for A (input-bound): Add workers.": {
			lane("a", 100, 1.8, starved), lane("b", 200, 1.8, atLimit), lane("c", 900, 1, `, "status": "stopped"`),
		},
		"Fastest: B (b), 102 samples/s (too close to call). Cheapest: A (a), $5.00 per million samples.": {lane("a", 100, 1.8, ""), lane("b", 102, 9, "")},
		"Fastest: B (b), 200 samples/s.":                                           {lane("a", 100, 1.8, ""), strings.Replace(lane("b", 200, 90, ""), "$", "¥", 1)},
		"No lane is the fastest: fewer than two can be ranked against each other.": {lane("a", 100, 1, ""), lane("b", 200, 1, `, "status": "failed"`)},
	} {
		if got := strings.Join(Answer(compare.Of(decode(runs...))), "\n"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}
