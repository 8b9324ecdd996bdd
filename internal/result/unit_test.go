package result

import (
	"fmt"
	"testing"

	"gpubench-tui/internal/number"
)

func TestSpeedCostAndProjectionAreInTheRunsUnit(t *testing.T) {
	for fields, want := range map[string]string{
		`"samples_per_second": 10`:                                                          "samples 10 100 NaN 100",
		`"samples_per_second": 10, "config": {"tokens_per_sample": 100}`:                    "tokens 1000 1 1 1",
		`"tokens_per_second": 500`:                                                          "tokens 500 2 2 2",
		`"samples_per_second": 250, "config": {"mode": "generate", "tokens_per_sample": 1}`: "generated tokens 250 4 4 4",
		`"config": {"tokens_per_sample": 100}`:                                              "tokens NaN NaN NaN NaN",
	} {
		run := must(Decode([]byte(`{"schema": 1, "runs": [{"cost": {"per_hour": 3.6}, "projection": {"size": 1000}, ` + fields + `}]}`)))[0]
		got := fmt.Sprintf("%s %.4g %.4g %.4g %.4g",
			run.Unit(), run.Speed(), run.CostPerMillion(), number.Value(run.Cost.PerMillionTokens), number.Value(run.Projection.Seconds))
		if got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
	if _, err := Decode([]byte(`{"schema": 1, "runs": [{"tokens_per_second": -1}]}`)); err == nil {
		t.Error("a negative speed was taken")
	}
}
