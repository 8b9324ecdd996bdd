package compare

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gpubench-tui/internal/result"
)

func written(t *testing.T, runs ...string) Comparison {
	t.Helper()
	decoded, err := result.Decode([]byte(`{"schema": 1, "runs": [` + strings.Join(runs, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return Of(decoded)
}

// Inception-v3 training on AWS in 2017, in each way that a script might say which GPUs it ran on.
func TestPublishedCostsAndScaling(t *testing.T) {
	published := []struct {
		gpus          int
		model         string
		price, speed  float64
		cost, scaling string
	}{
		{1, "K80", 0.90, 23, "10.87", "NaN"},
		{8, "K80", 7.20, 158, "12.66", "85.9"},
		{1, "V100", 3.06, 120, "7.08", "NaN"},
		{4, "V100", 12.24, 300, "11.33", "62.5"},
		{1, "M60", 1.14, 30, "10.56", "NaN"},
	}
	for form, notes := range map[string][]string{
		`"gpus": [EACH]`: nil,
		`"config": {"device": "cuda:all"}, "gpus": [EACH]`:                          nil,
		`"config": {"device": "cuda:all"}, "machine": {"gpus": [EACH]}`:             nil,
		`"config": {"device": "NAMED"}, "gpus": [{"name": "MODEL", "used": true}]`:  nil,
		`"config": {"device": "NAMED"}, "machine": {"gpus": [{"name": "MODEL"}]}`:   nil,
		`"config": {"device": "NAMED"}`:                                             {"assumed-gpu"},
		`"config": {"device": "NAMED"}, "device": {"name": "cpu", "model": "Xeon"}`: {"assumed-gpu"},
	} {
		t.Run(form, func(t *testing.T) {
			var runs []string
			for _, p := range published {
				gpu := fmt.Sprintf(`{"name": %q}`, p.model)
				gpus := strings.NewReplacer("EACH", strings.Repeat(gpu+",", p.gpus-1)+gpu,
					"NAMED", "cuda:"+"0+1+2+3+4+5+6+7"[:2*p.gpus-1], "MODEL", p.model).Replace(form)
				runs = append(runs, fmt.Sprintf(`{"name": "%d %s", "samples_per_second": %g, "cost": {"per_hour": %g}, %s}`,
					p.gpus, p.model, p.speed, p.price, gpus))
			}
			c := written(t, runs...)
			for i, p := range published {
				lane := c.Lanes[i]
				cost, scaling := fmt.Sprintf("%.2f", lane.CostPerMillion.Median), fmt.Sprintf("%.1f", 100*lane.Scaling)
				if cost != p.cost || scaling != p.scaling {
					t.Errorf("%s costs %s and scales %s%%, want %s and %s%%", lane.Label, cost, scaling, p.cost, p.scaling)
				}
				expect(t, "the cost of a run of no stated time", lane.Median(CostPerRun), math.NaN())
			}
			if c.Fastest.Lane != 3 || c.Cheapest.Lane != 2 || !strings.Contains(c.Cheapest.Text, "this workload and precision") {
				t.Error(c.Fastest, c.Cheapest)
			}
			expectNotes(t, c, notes...)
		})
	}
}

func TestScalingIsFromTheFewestGPUs(t *testing.T) {
	one, two, four := made("box", 100, onGPUs(1, "T4")), made("box", 180, onGPUs(2, "T4")), made("box", 320, onGPUs(4, "T4"))
	for _, c := range []Comparison{of(one, two, four), of(two, one, four)} {
		expect(t, "the efficiency of four", c.Lanes[2].Scaling, 0.8)
	}
}

func TestScalingNeedsTheSameGPUAndWork(t *testing.T) {
	c := of(made("other", 100, onGPUs(1, "T4")), made("box", 80, onGPUs(1, "T4")), made("box", 120, onGPUs(2, "T4")),
		made("box", 100, onGPUs(2, "L4")), made("box", 100, onGPUs(4, "T4"), augmented),
		made("x", 10, onGPUs(1, "")), made("y", 15, onGPUs(1, "")), made("z", 20, onGPUs(2, "")))
	expect(t, "scaling on one machine", c.Lanes[2].Scaling, 0.75)
	for _, lane := range c.Lanes[3:] {
		expect(t, lane.Title(), lane.Scaling, math.NaN())
	}
	expectNotes(t, c, "different-augmentation", "no-scaling")
}

func TestMissingScalingIsExplained(t *testing.T) {
	one := made("a", 23, onGPUs(1, ""), priced(0.9))
	expectNotes(t, of(one, made("b", 300, onGPUs(4, ""), priced(12.24))), "no-scaling")
	expectNotes(t, of(one, made("b", 300, onGPUs(0, ""))), "no-gpu-count")
}
