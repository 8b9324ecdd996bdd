package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gpubench-tui/internal/compare"
)

// race has a CPU without a price, and two GPUs, of which one failed a lane.
func race() compare.Comparison {
	var runs []string
	for _, lane := range []struct {
		name, device, pipeline, status string
		speed, price                   float64
	}{
		{"pc", "cpu", "stream", "finished", 100, 0},
		{"pc", "cpu", "cached", "finished", 200, 0},
		{"t4", "cuda:0", "stream", "finished", 1000, 0.9},
		{"t4", "cuda:0", "device", "finished", 2000, 0.9},
		{"v100", "cuda:0", "stream", "failed", 3000, 3.6},
		{"v100", "cuda:0", "device", "finished", 5000, 3.6},
	} {
		runs = append(runs, fmt.Sprintf(`{"name": %q, "config": {"device": %q, "pipeline": %q}, "status": %q,
			"samples_per_second": %g, "cost": {"per_hour": %g}, "seconds": {"total": 20}}`,
			lane.name, lane.device, lane.pipeline, lane.status, lane.speed, lane.price))
	}
	return compare.Of(decode(runs...))
}

func TestTheGridHasCostsInEveryFormat(t *testing.T) {
	c := race()
	const grid = "pipeline stream | pipeline cached or device |~ pc | 100/s, 20.0 s | 200/s, 20.0 s | | t4 | 1,000/s, 20.0 s | 2,000/s, 20.0 s | | " +
		"cost per million | 0.25 | 0.125 | | v100 | n/a | 5,000/s, 20.0 s | | cost per million | n/a | 0.20 |"
	says(t, asMarkdown(c), strings.Replace(grid, "~", " |:--|--:|--:| |", 1))
	words := strings.NewReplacer(" |", "", "~", "").Replace(grid)
	says(t, Text(c), words)
	says(t, regexp.MustCompile(`<[^>]*>`).ReplaceAll(asHTML(c), []byte(" ")), words)

	var document struct {
		Grid  struct{ Machines, Configurations, Lanes any }
		Lanes []map[string]any
	}
	if err := json.Unmarshal(asJSON(c), &document); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(document.Grid); got != "{[pc t4 v100] [pipeline stream pipeline cached or device] [[A B] [C D] [<nil> F]]}" {
		t.Errorf("the grid in JSON is %s", got)
	}
	const key = "cost_per_million_samples"
	for i, want := range map[int]string{0: "", 2: "0.25", 3: "0.125", 5: "0.2"} {
		if inCSV, inJSON := readCSV(c)[i][key], document.Lanes[i][key]; inCSV != want || strings.TrimSuffix(fmt.Sprint(inJSON), "<nil>") != want {
			t.Errorf("lane %d costs %q in CSV and %v in JSON, want %q", i, inCSV, inJSON, want)
		}
	}
}

func TestACellBreaksBetweenItsFigures(t *testing.T) {
	if got := WrapCell("2,580/s, 6.72 s", 13); strings.Join(got, "|") != "2,580/s,|6.72 s" {
		t.Errorf("got %q", got)
	}
}

func TestABlockHasOnlyItsOwnRows(t *testing.T) {
	runs := fullRuns(12)
	for i := range runs {
		if runs[i].Name = fmt.Sprint("machine-", i); i > 0 {
			runs[i].Latency = nil
		}
	}
	if page := string(asHTML(compare.Of(runs))); strings.Count(page, ">Steps<") != 2 || strings.Count(page, "Latency, median") != 1 || strings.Count(page, `<th scope="col"><svg`) != 12 {
		t.Error(page)
	}
	output := string(Text(compare.Of(runs)))
	if strings.Count(output, "\nSamples/s") < 2 || strings.Count(output, "Latency, median") != 1 {
		t.Error(output)
	}
}

func TestARemarkKeepsItsRow(t *testing.T) {
	const missed = "98.00% not reached"
	for _, reached := range []int{0, 1} {
		runs := fullRuns(12)
		for i := range runs {
			if runs[i].Name = fmt.Sprint("machine-", i); i >= reached {
				runs[i].SecondsToAccuracy = nil
			}
		}
		c := compare.Of(runs)
		says(t, asMarkdown(c), "| Time to accuracy |", missed)
		if output := string(Text(c)); strings.Count(output, "Time to accuracy") != strings.Count(output, "\nSamples/s") {
			t.Errorf("%q is under another title in:\n%s", missed, output)
		}
	}
}

func TestOnlyAWholeJobsTimeIsInTheGridAndTheBars(t *testing.T) {
	var runs []string
	for i, lane := range []string{`"a", "config": {"batch": 1}`, `"a", "config": {"batch": 2}`, `"b", "config": {"batch": 1}, "target_accuracy": 0.9`} {
		runs = append(runs, fmt.Sprintf(`{"name": %s, "samples_per_second": %d00, "seconds": {"total": %[2]d}}`, lane, i+1))
	}
	if got, want := fmt.Sprint(Grid(compare.Of(decode(runs...))).Rows), "[[a 100/s, 1.00 s 200/s, 2.00 s] [b 300/s n/a]]"; got != want {
		t.Errorf("the grid is %s, want %s", got, want)
	}
	const watched = `{"config": {"mode": "watch"}, "seconds": {"total": 2}, "attached": %t}`
	for attached, want := range map[bool]int{false: 2, true: 0} {
		c := compare.Of(decode(fmt.Sprintf(watched, false), fmt.Sprintf(watched, attached)))
		if got := strings.Count(string(asHTML(c)), `height="16" rx="3"`); got != want {
			t.Errorf("with attached %t, there are %d bars", attached, got)
		}
	}
}

func TestManyLanesAreRankedFirst(t *testing.T) {
	const want = "Lane Rank Samples/s Per million F · v100 · pipeline device 1 5,000 0.20 D · t4 · pipeline device 2 2,000 0.125"
	for _, output := range [][]byte{Text(race()), withoutMarkup(asMarkdown(race()))} {
		says(t, regexp.MustCompile(`:?--:?`).ReplaceAll(output, nil), want, "A · pc · pipeline stream 5 100 n/a E · v100 · pipeline stream unranked n/a n/a")
	}
}
