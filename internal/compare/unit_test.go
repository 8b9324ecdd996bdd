package compare

import (
	"math"
	"strings"
	"testing"

	"gpubench-tui/internal/result"
)

func withContext(tokens int) change {
	return func(r *result.Run) { r.Config.TokensPerSample, r.FirstLosses = tokens, nil }
}

func generating(prompt, tokens int) change {
	return func(r *result.Run) {
		withContext(1)(r)
		r.Config.Mode, r.Config.PromptTokens, r.Config.NewTokens, r.Config.Temperature = "generate", prompt, tokens, new(0.8)
	}
}

func TestTransformersAreRankedByTokens(t *testing.T) {
	c := of(made("a", 100, withContext(64), priced(3.6)), made("b", 50, withContext(256), priced(3.6)))
	expect(t, "the speed-up", c.Lanes[1].Steady.Ratio, 2)
	expect(t, "the cost per million", c.Lanes[1].CostPerMillion.Median, 1000.0/12800)
	expectNotes(t, c, "different-context", "different-length")
	if c.Fastest.Lane != 1 || c.Fastest.Figure != "12,800 tokens/s" || c.Cheapest.Figure != "0.0781 per million tokens" {
		t.Errorf("%+v, %+v", c.Fastest, c.Cheapest)
	}
	expectNotes(t, of(made("a", 100, generating(8, 50)), made("b", 100, generating(16, 40))), "different-prompt", "different-tokens")
}

func TestUnitsAreNeverRankedAgainstEachOther(t *testing.T) {
	for name, kinds := range map[string][2]change{
		"tokens against images":       {withContext(0), withContext(64)},
		"images against tokens":       {withContext(64), withContext(0)},
		"generating against training": {withContext(64), generating(8, 50)},
	} {
		c := of(made("a", 10, kinds[0], priced(1)), made("b", 1e6, kinds[1], priced(1)), made("c", 20, kinds[0], priced(1)))
		odd := c.Lanes[1]
		if c.Fastest.Lane != 2 || c.Cheapest.Lane != 2 || !math.IsNaN(odd.Steady.Ratio) || !math.IsNaN(odd.WholeRun.Ratio) {
			t.Errorf("%s: %+v, %+v, %+v", name, c.Fastest, odd.Steady, odd.WholeRun)
		}
		if last := c.Notes[len(c.Notes)-1]; last.Kind != "different-unit" || !strings.HasPrefix(last.Text, "B: Not ranked") {
			t.Errorf("%s: %v", name, c.Notes)
		}
		if failures, _ := c.Slower(10); len(failures) != 1 || !strings.Contains(failures[0], "cannot be held against A") {
			t.Errorf("%s: %q", name, failures)
		}
	}
}

func TestEachUnitIsHeldAgainstItsOwnEarlierRun(t *testing.T) {
	both := func(generated float64) []result.Run {
		return []result.Run{made("a", 10, withContext(64)), made("a", generated, generating(8, 50))}
	}
	for speed, want := range map[float64]int{100: 0, 50: 1} {
		if failures, err := Of(both(100), both(speed)).Slower(10); err != nil || len(failures) != want {
			t.Errorf("at %v: %q, %v", speed, failures, err)
		}
	}
}

func TestRepeatsOfGenerationAreOneLane(t *testing.T) {
	runs := repeats("A", 10, 11, 12)
	for i := range runs {
		generating(8, 50)(&runs[i])
	}
	if c := Of(runs); len(c.Lanes) != 1 {
		t.Errorf("%d lanes", len(c.Lanes))
	}
}
