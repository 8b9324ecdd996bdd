package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/testenv"
)

// published writes the record that a script might make of someone else's figures.
func (u user) published(name, model string, gpus int, speed float64) string {
	gpu := fmt.Sprintf(`{"name": %q, "used": true}`, model)
	return u.write(name+".json", fmt.Sprintf(`{"schema": 1, "runs": [{"name": %q, "config": {"preset": "inception-v3"},
		"samples_per_second": %g, "gpus": [%s]}]}`, name, speed, strings.Repeat(gpu+",", gpus-1)+gpu))
}

func TestCompareGivesThePublishedCostsInEveryFormat(t *testing.T) {
	u := newUser(t)
	command := []string{
		"compare", u.published("k80", "K80", 1, 23), u.published("8k80", "K80", 8, 158), u.published("v100", "V100", 1, 120),
		u.published("4v100", "V100", 4, 300), u.published("m60", "M60", 1, 30),
		"--price", "k80=0.90,8k80=7.20,v100=3.06", "--price", "4v100=12.24,m60=$1.14",
	}
	for _, format := range []string{"text", "markdown", "HTML"} {
		u.run(0, append(command, "--format", format)...).says("10.87", "12.66", "7.08", "11.33", "10.56", "85.9%", "62.5%", "7.08 per million")
	}
	for _, format := range []string{"csv", "json"} {
		u.run(0, append(command, "--format", format)...).says("10.869", "12.658", "7.083", "11.333", "10.555", "0.858", "0.625")
	}
	u.run(0, append(command, "--output", "report.log")...)
	printed := u.run(0, append(command, "--output", "report.html")...).stdout
	if page, err := os.ReadFile(filepath.Join(u.home, "report.html")); printed != "" || !strings.HasPrefix(string(page), "<!DOCTYPE html>") {
		t.Errorf("printed %q and wrote %.40q: %v", printed, page, err)
	}
}

func TestCompareFailsASlowerRun(t *testing.T) {
	u := newUser(t)
	before, after := u.published("before", "T4", 1, 100), u.published("after", "T4", 1, 85)
	u.run(1, "compare", before, after, "--fail-slower", "10").says("Samples/s", "B (after) is 15.0% slower than A (before)")
	u.run(0, "compare", before, after, "--fail-slower", "20%")
	u.run(0, "compare", after, before, "--fail-slower", "0")
	u.run(0, "compare", before, after)
}

func TestCompareRefusesBadInput(t *testing.T) {
	u := newUser(t)
	good := u.published("good", "T4", 1, 100)
	for want, args := range map[string][]string{
		"notes.txt: not a result file":  {good, u.write("notes.txt", "hello")},
		"schema 2, which is newer":      {u.write("new.json", `{"schema": 2, "runs": []}`)},
		"holds no runs":                 {u.write("none.json", `{"schema": 1, "runs": []}`)},
		"no such file, and no such run": {"absent.json"},
		"is a directory":                {"."},
		"not one of text":               {good, "--format", "pdf"},
		"the names are: good":           {good, "--price", "god=1"},
		"not NAME=PER_HOUR":             {good, "--price", "3"},
		"not an hourly price":           {good, "--price", "good=-1"},
		"not a percentage":              {good, good, "--fail-slower", "NaN"},
		"no later run":                  {good, "--fail-slower", "10"},
		"would replace good.json":       {good, "--output", "./good.json"},
		"cannot write":                  {good, "--output", "no/folder.md"},
		"x.PDF names a format":          {good, "--output", "x.PDF"},
		"expected":                      {},
	} {
		if o := u.run(2, append([]string{"compare"}, args...)...).says(want); o.stdout != "" {
			t.Errorf("%q printed %s", args, o.stdout)
		}
	}
}

func TestAnotherLabelColumnIsOtherData(t *testing.T) {
	u := newUser(t)
	table := "reading,even,third\n"
	for row := range 1000 {
		table += fmt.Sprintf("%d,%d,%d\n", row%17, row%2, min(row%3, 1))
	}
	file := u.write("series.csv", table)
	for _, column := range []string{"even", "third"} {
		u.run(0, "run", "sensor", "--data", file, "--label-column", column, "--batch", "2", "--steps", "1", "--no-eval", "--json", column+".json")
	}
	if o := u.run(0, "compare", "even.json", "third.json", "--format", "csv").says("different-data"); strings.Contains(o.stdout, "different-losses") {
		t.Error("the losses of other labels are held against a run:", o.stdout)
	}
}

func TestAWatchThatSawPartOfAJobIsNotRanked(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	u.run(0, "watch", "--json", "whole.json", "--", "sleep", "1")
	u.run(0, "watch", "--json", "cut.json", "--duration", "0.2s", "--", "sleep", "60").says("stopped")
	u.run(0, "watch", "--json", "late.json", "--duration", "0.2s", "--pid", fmt.Sprint(os.Getpid()))
	o := u.run(0, "compare", "whole.json", "cut.json", "late.json", "--format", "json").
		says(`"fastest": null`, "B: Not a whole run (stopped), so it is not ranked", "C: No job was watched from its start, so it is not ranked")
	if strings.Count(o.stdout, `"whole_run_speed_up": null`) != 3 {
		t.Error(o.stdout)
	}
}

func TestALaneThatMissedItsTargetHasNoWholeRunSpeedUp(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	u := newUser(t)
	printed := u.run(0, "run", u.write("tiny.toml", tinyPreset), "--batch", "64,20000", "--epochs", "1", "--target-accuracy", "85%").
		says("Steady speed-up", "B: It missed the target accuracy").stdout
	if strings.Contains(printed, "Whole-run") || strings.Contains(printed, "over the whole run") {
		t.Error(printed)
	}
}

func TestCompareFailsWhenALaneIsLacking(t *testing.T) {
	u := newUser(t)
	lane := `{"name": "vm", "config": {"batch": %d}, "samples_per_second": 100}`
	u.write("old.json", fmt.Sprintf(`{"schema": 1, "runs": [`+lane+`,`+lane+`]}`, 32, 64))
	u.write("new.json", fmt.Sprintf(`{"schema": 1, "runs": [`+lane+`]}`, 32))
	u.run(1, "compare", "old.json", "new.json", "--fail-slower", "90").says("B (batch 64) has no like among the later runs")
	u.run(0, "compare", "old.json", "old.json", "--fail-slower", "90")
}
