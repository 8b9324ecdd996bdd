package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// fixture was written by version 0.1.0, on the emulated GPU and on a CPU. It must never be changed.
const fixture = "testdata/schema-1.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "result.json")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// leaves flattens JSON to its values by path.
func leaves(into map[string]any, path string, value any) map[string]any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			leaves(into, path+"."+key, member)
		}
	case []any:
		for i, item := range value {
			leaves(into, fmt.Sprint(path, "[", i, "]"), item)
		}
	default:
		into[path] = value
	}
	return into
}

func TestSchema1OpensWhole(t *testing.T) {
	var again bytes.Buffer
	if err := Encode(&again, must(ReadFile(fixture))); err != nil {
		t.Fatal(err)
	}
	var before, after any
	if json.Unmarshal(must(os.ReadFile(fixture)), &before) != nil || json.Unmarshal(again.Bytes(), &after) != nil {
		t.Fatal("not JSON")
	}
	want, got := leaves(map[string]any{}, "", before), leaves(map[string]any{}, "", after)
	if len(want) < 300 {
		t.Fatalf("the fixture has only %d values", len(want))
	}
	for path, value := range want {
		if got[path] != value {
			t.Errorf("%s is %v, want %v", path, got[path], value)
		}
	}
}

func TestFilesSavedOnWindowsReadTheSame(t *testing.T) {
	want := must(ReadFile(fixture))
	content := bytes.ReplaceAll(must(os.ReadFile(fixture)), []byte("\n"), []byte("\r\n"))
	for _, e := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if got, err := ReadFile(file(t, must(e.NewEncoder().Bytes(content)))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v reads differently: %v", e, err)
		}
	}
}

func TestBadFilesSayWhatIsWrong(t *testing.T) {
	for content, want := range map[string]string{
		"":                            "not a result file: it is empty",
		"name,speed\na,1":             "not a result file: it does not hold a JSON object",
		`{"schema": 1.0, "runs": []}`: "schema on line 1 cannot be this number 1.0",
		`{"schema": 1, "runs": [{"id": "a", "status": "ok"}]}`:     `the status "ok", which is not finished`,
		`{"schema": 1, "runs": [{"started": "2026-12-25 11:30"}]}`: "not in the form 2026-12-25T11:30:00Z",
		"[1]":                             "not a result file",
		"null":                            "not a result file",
		`{"name": "a"}`:                   `not a result file: it needs "schema": 1`,
		`{"schema": 1}`:                   `a list of "runs"`,
		`{"schema": "x", "runs": []}`:     "not a result file",
		`{"schema": 2, "runs": []}`:       "schema 2, which is newer",
		`{"runs": {"a": 1}, "schema": 3}`: "schema 3, which is newer",
		`{"runs": [{"started": "noon"}], "schema": 3}`:                                 "schema 3, which is newer",
		`{"schema": 1, "runs": [{"name": "a`:                                           "cut short",
		"{\"schema\": 1,\n\"runs\": [,]}":                                              "broken on line 2",
		"{\"schema\": 1, \"runs\": [\n\n{\"steps\": \"many\"}]}":                       "steps on line 3 cannot be this string",
		`{"schema": 1, "runs": [{"name": "a"}, null]}`:                                 "run 2 is not a result",
		`{"schema": 1, "runs": [{"samples_per_second": -1}]}`:                          "negative samples_per_second",
		`{"schema": 1, "runs": [{"id": "a", "test_accuracy": 98.3}]}`:                  "98.3, which is not a share from 0 to 1",
		`{"schema": 1, "runs": [{"id": "a", "cost": {"run": -1}}]}`:                    "negative cost",
		`{"schema": 1, "runs": [{"seconds": {"total": -1}}]}`:                          "negative seconds",
		`{"schema": 1, "runs": [{"id": "a", "cost": {"per_hour": -1}}]}`:               "negative cost.per_hour",
		`{"schema": 1, "runs": [{"id": "a", "started": "2026-01-01T00:00:00+24:00"}]}`: "time",
	} {
		path := file(t, []byte(content))
		if _, err := ReadFile(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	content := bytes.TrimSpace(must(os.ReadFile(fixture)))
	for size := 1; size < len(content); size += 37 {
		if _, err := Decode(content[:size]); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("cut at %d: %v", size, err)
		}
	}
}

func TestHugeFileIsRefusedUnread(t *testing.T) {
	path := file(t, nil)
	if err := os.Truncate(path, 1<<40); err != nil {
		t.Skip("no sparse files here:", err)
	}
	if _, err := ReadFile(path); err == nil || !strings.Contains(err.Error(), "larger than the 256 MiB") {
		t.Error(err)
	}
}

func TestWhatASparseRecordLacksIsMissing(t *testing.T) {
	run := must(Decode([]byte(`{"schema": 1, "later": 1, "runs": [{"name": "a", "status": " Finished", "colour": {"x": []}, "config": {"device": "cuda:0+1"}}]}`)))[0]
	run.SetPrice(2)
	if run.Status != "finished" || run.GPUCount() != 2 || *run.Cost != (Cost{PerHour: 2}) {
		t.Errorf("status %s, %d GPUs, cost %+v", run.Status, run.GPUCount(), run.Cost)
	}
	for i, figure := range []float64{run.Speed(), run.TotalSeconds(), run.UtilizationPercent(), run.EnergyJoules()} {
		if !math.IsNaN(figure) {
			t.Errorf("figure %d is %v", i, figure)
		}
	}
}

func TestReadingsCoverJustTheUsedGPUs(t *testing.T) {
	run := must(Decode([]byte(`{"schema": 1, "runs": [{"name": "a", "gpus": [
		{"name": "T4", "used": true, "mean_utilization_percent": 80, "energy_joules": 100, "mean_power_watts": 50},
		{"name": "idle", "mean_utilization_percent": 0, "energy_joules": 9},
		{"name": "L4", "used": true, "mean_utilization_percent": 60, "energy_joules": 200}]}]}`)))[0]
	if run.UtilizationPercent() != 70 || run.EnergyJoules() != 300 || !math.IsNaN(run.PowerWatts()) || run.DeviceModel() != "L4 + T4" {
		t.Error(run.UtilizationPercent(), run.EnergyJoules(), run.PowerWatts(), run.DeviceModel())
	}
}

func TestCosts(t *testing.T) {
	run := Run{SamplesPerSecond: new(500.0), SecondsToAccuracy: new(900.0)}
	run.Seconds.Total = 1800
	run.SetPrice(3.6)
	if cost := run.Cost; math.Abs(*cost.Run-1.8)+math.Abs(*cost.PerMillionSamples-2)+math.Abs(*cost.ToAccuracy-0.9) > 1e-12 {
		t.Error(*cost.Run, *cost.PerMillionSamples, *cost.ToAccuracy)
	}
}

func TestEncodedTextCannotSteerATerminal(t *testing.T) {
	const name = "a\x1b[2J\u009b\u202e\x7f東京"
	var out bytes.Buffer
	if err := Encode(&out, []Run{{Name: name}}); err != nil || strings.ContainsAny(out.String(), "\x1b\u009b\u202e\x7f") {
		t.Errorf("%v: %q", err, out.String())
	}
	if got := must(Decode(out.Bytes()))[0].Name; got != name {
		t.Errorf("the name came back as %q", got)
	}
}

func TestReadingsOfSomeGPUsAreNotThoseOfAll(t *testing.T) {
	run := must(Decode([]byte(`{"schema": 1, "runs": [{"config": {"device": "cuda:0+1"}, "gpus": [{"used": true, "energy_joules": 5}]}]}`)))[0]
	if run.GPUCount() != 2 || !math.IsNaN(run.EnergyJoules()) {
		t.Error(run.GPUCount(), run.EnergyJoules())
	}
}

func TestCostsFollowFromThePrice(t *testing.T) {
	for members, want := range map[string]*Cost{
		`"cost": {"per_hour": 2, "run": 0}`:                           {PerHour: 2, Run: new(2.0)},
		`"cost": {"per_hour": 0, "run": 0, "per_million_samples": 0}`: nil,
		`"cost": {}`:         nil,
		`"cost": {"run": 3}`: {Run: new(3.0)},
		`"cost": {"per_hour": 0, "run": 0}, "machine": {"os": "linux"}`: {Run: new(0.0)},
	} {
		run := must(Decode([]byte(`{"schema": 1, "runs": [{"seconds": {"total": 3600}, ` + members + `}]}`)))[0]
		if !reflect.DeepEqual(run.Cost, want) {
			t.Errorf("%s gives %+v", members, run.Cost)
		}
	}
}

func TestIDsOfOneSecondDiffer(t *testing.T) {
	const count = 5000
	started, ids := time.Date(2026, 12, 25, 11, 30, 0, 0, time.UTC), map[string]bool{}
	for range count {
		ids[NewID(started)] = true
	}
	if id := NewID(started); len(ids) != count || len(id) != len("20261225-113000-4f2a") {
		t.Errorf("%d of %d ids differ, such as %s", len(ids), count, id)
	}
}
