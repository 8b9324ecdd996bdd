package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode(runs ...string) []result.Run {
	return must(result.Decode([]byte(`{"schema": 1, "runs": [` + strings.Join(runs, ",") + `]}`)))
}

// full has every figure that a report shows. They are made up, to be told apart.
const full = `{"id": "20261225-113000-4f2a", "name": "gpu-vm", "version": "1.0", "status": "finished",
	"config": {"preset": "mnist", "mode": "train", "parameters": 1199882, "device": "cuda:0", "threads": 8, "workers": 8,
		"kernels": "builtin", "precision": "fp32", "batch": 64, "augment": "none", "pipeline": "device"},
	"data": {"source": "mnist", "train_samples": 60000, "test_samples": 10000, "skipped": [{"path": "3/a.png", "reason": "cut short"}]},
	"machine": {"cpu_model": "Xeon", "cores": 1.5, "ram_bytes": 17179869184, "os": "linux", "driver_version": "570.1", "gpus": [{"name": "Tesla T4"}]},
	"seconds": {"total": 36, "setup": 4, "train": 30, "eval": 2, "input_wait": 3}, "steps": 938, "samples": 60000,
	"samples_per_second": 2000, "ceiling_samples_per_second": 2200, "latency": {"median_seconds": 0.03, "p99_seconds": 0.045},
	"test_loss": 0.05, "test_accuracy": 0.983, "target_accuracy": 0.98, "seconds_to_accuracy": 18,
	"gpus": [{"name": "idle", "energy_joules": 1}, {"name": "Tesla T4", "used": true, "mean_utilization_percent": 77,
		"peak_memory_bytes": 1073741824, "mean_power_watts": 58, "energy_joules": 2088}],
	"host": {"mean_cpu_percent": 12, "peak_memory_bytes": 209715200}, "cost": {"per_hour": 0.9},
	"findings": [{"kind": "input-wait", "why": "It waited.", "next": "Try more workers."}],
	"warnings": [{"kind": "drifting", "why": "It slowed.", "next": "Repeat it."}],
	"segments": [{"warm_up_seconds": 0.5}],
	"series": {"training": [{"train_seconds": 15, "samples": 30000, "loss": 1, "samples_per_second": 2000},
			{"train_seconds": 30, "samples": 60000, "loss": 0.5, "samples_per_second": 2000}],
		"test": [{"samples": 60000, "loss": 0.05, "accuracy": 0.983}],
		"readings": [{"seconds": 20, "cpu_percent": 12, "memory_bytes": 1e8,
			"gpus": [{"utilization_percent": 9, "power_watts": 9}, {"utilization_percent": 50, "memory_bytes": 1e9, "power_watts": 58}]}]}}`

func fullRuns(count int) []result.Run { return decode(slices.Repeat([]string{full}, count)...) }

func says(t *testing.T, output []byte, texts ...string) {
	t.Helper()
	flowed := strings.Join(strings.Fields(string(output)), " ")
	for _, want := range texts {
		if !strings.Contains(flowed, want) {
			t.Errorf("%q is not in:\n%s", want, output)
		}
	}
}

func TestSummaryOfOneRun(t *testing.T) {
	const want = `2,000 samples/s on Tesla T4, 0.125 per million samples.
Next (input-wait): Try more workers.

mnist · train · gpu-vm · finished

Model       1,199,882 parameters, batch 64
Device      cuda:0, Tesla T4, builtin kernels, fp32
Data        mnist, 60,000 training and 10,000 test samples, augment none,
            pipeline device
Steps       938 (60,000 samples)
Time        36.0 s: setup 4.00 s, training 30.0 s, evaluation 2.00 s
Throughput  2,000 samples/s, after 500 ms of warm-up
Input       waited for 10.0% of the training time, ceiling 2,200 samples/s
Latency     median 30.0 ms, p99 45.0 ms per batch
Test        accuracy 98.30%, loss 0.0500
Target      18.0 s to 98.00%
GPU         utilization 77%, peak memory 1.00 GiB, power 58.0 W, energy 2,088 J
Host        CPU utilization 12%, peak RAM 200 MiB
Cost        0.00900 per run, 0.125 per million samples, 0.00450 to the target,
            at 0.90 per hour
Id          20261225-113000-4f2a

Each GPU
GPU  Util    Memory   Power
  1   77%  1.00 GiB  58.0 W

Skipped  1 file that could not be read, such as 3/a.png (cut short). The result
         record lists them.
Finding  [input-wait] It waited.
         Next: Try more workers.
Warning  [drifting] It slowed.
         Next: Repeat it.
`
	if got := string(Text(compare.Of(fullRuns(1)))); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAFindingOfSomeRepeatsSaysHowMany(t *testing.T) {
	runs := fullRuns(3)
	for i := range runs {
		runs[i].ID, runs[i].Group, runs[i].Lane = strconv.Itoa(i), "group", "A"
	}
	runs[2].Findings = []result.Finding{{Kind: "cpu-starved", Why: "Crowded.", Next: "Stop them."}}
	says(t, Text(compare.Of(runs)), "It waited. (In 2 of 3 repeats.) Next", "Crowded. (In 1 of 3 repeats.) Next", "It slowed. Next")
}

func TestSegmentsAndErrors(t *testing.T) {
	const segments = `"segments": [
		{"device": "cpu", "threads": 2, "samples_per_second": 100}, {"device": "cuda:0", "samples_per_second": 1330}, {"device": "cpu"}]}`
	says(t, Text(compare.Of(decode(`{"name": "a", `+segments))),
		"Segment 1 100 samples/s on cpu, 2 threads", "Segment 2 1,330 samples/s (13.3x the first) on cuda:0", "Segment 3 n/a on cpu")
	says(t, Text(compare.Of(decode(`{"name": "a", "status": "failed", "error": "out of memory", `+segments))),
		"a · failed", "Error out of memory", "Segment 2 1,330 samples/s on cuda:0")
}

func TestTableOfSparseRecords(t *testing.T) {
	const want = `Fastest: B (desk), 250 samples/s.

2 lanes

                  A · 東京  B · desk
Samples/s              100       250
Steady speed-up      1.00x     2.50x
Total time          20.0 s       n/a
Price per hour        1.80       n/a
Cost per run          0.01       n/a
Cost per million      5.00       n/a

Fastest  B (desk), 250 samples/s. Against A (東京): 2.50x at steady speed.
`
	c := compare.Of(decode(`{"name": "東京", "samples_per_second": 100, "seconds": {"total": 20}, "cost": {"per_hour": 1.8}}`,
		`{"name": "desk", "samples_per_second": 250, "cost": {}}`))
	if got := string(Text(c)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWhatIsAbsentIsNeverZero(t *testing.T) {
	c := compare.Of(decode(`{"name": "a", "config": {"device": "cuda:0"}, "gpus": [{"used": true}]}`, `{"name": "b", "samples_per_second": 7}`))
	zero := regexp.MustCompile(`(?m)(^|[ ,>])0(\.0+)?($|[ ,%<])|NaN|0001-01-01`)
	for name, format := range Formats {
		for _, c := range []compare.Comparison{c, compare.Of(c.Lanes[0].Runs), compare.Of()} {
			output := string(format(c))
			if _, body, isPage := strings.Cut(output, "<body>"); isPage {
				output = regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, " ")
			}
			if found := zero.FindString(strings.ReplaceAll(output, "0 lanes", "")); found != "" {
				t.Errorf("%s shows %q:\n%s", name, found, output)
			}
		}
	}
}

func TestManyLanesFitTheLine(t *testing.T) {
	for count := 2; count <= 30; count++ {
		runs := fullRuns(count)
		for i := range runs {
			runs[i].Name, runs[i].SamplesPerSecond = fmt.Sprint("機械 number ", i/2), new(float64(1001+i))
			runs[i].Config.Batch = 64 << (i % 2)
		}
		output := Text(compare.Of(runs))
		for line := range strings.Lines(string(output)) {
			if ansi.StringWidth(line) > lineWidth {
				t.Fatalf("with %d lanes, this is too wide: %s", count, line)
			}
		}
		for i := range runs {
			says(t, output, fmt.Sprintf(" 1,%03d ", 1+i))
		}
		if blocks := strings.Count(string(output), "\nHardware"); count <= 4 && blocks != 1 {
			t.Errorf("%d lanes take %d blocks", count, blocks)
		}
	}
}

// hostile puts a text in every place where a record has one of a user's.
func hostile(s string) []result.Run {
	runs := fullRuns(4)
	for i := range runs {
		run, own := &runs[i], s+fmt.Sprint(i/2)
		run.ID, run.Name, run.Version, run.Error = own, own, own, &s
		run.Config.Preset, run.Config.Device, run.Config.Load, run.Config.Augment = s, own, s, s+fmt.Sprint(i%2)
		run.Config.Kernels, run.Config.Precision, run.Config.Pipeline, run.Config.Mode = s, s, s, s
		run.Data.Source, run.Data.Notes, run.Data.Skipped[0].Path = s, []string{s}, s
		run.GPUs[1].Name, run.Machine.CPUModel, run.Machine.GPUs[0].Name = s, s, s
		run.SetCurrency(s)
		run.GPUs[0] = result.GPU{Name: s, Used: true, Throttles: []result.Throttle{{Reason: s}}}
		run.Findings = []result.Finding{{Kind: s, Why: s, Next: s}}
	}
	runs[3].Segments = []result.Segment{{Device: s}, {Augment: s}}
	return runs
}

// reports writes such runs together and alone.
func reports(format func(compare.Comparison) []byte, s string) string {
	runs := hostile(s)
	return string(format(compare.Of(runs))) + string(format(compare.Of(runs[3:])))
}

func TestNoFormatCanSteerATerminal(t *testing.T) {
	const name = "a\x1b]0;x\a\u009b2J\u202e\r\x7f"
	outputs := map[string]string{"history": string(HistoryText(hostile(name)))}
	for format, write := range Formats {
		outputs[format] = reports(write, name)
	}
	for format, output := range outputs {
		if strings.ContainsAny(output, "\x1b\a\u009b\u202e\r\x7f") || !strings.Contains(output, `\u009b2J`) {
			t.Errorf("%s:\n%q", format, output)
		}
	}
}

func TestMarkupStaysText(t *testing.T) {
	const name = `"'><script>a|b*c*[d](e)&lt;{{f}}`
	page := reports(asHTML, name)
	if strings.Contains(page, "<script") || strings.Contains(page, `"'>`) || !strings.Contains(page, "&lt;script&gt;a|b*c*[d](e)&amp;lt;") {
		t.Error(page)
	}
	post := reports(asMarkdown, name)
	if rest := strings.ReplaceAll(post, `"'&gt;&lt;script&gt;a\|b\*c\*\[d\](e)&amp;lt;&#123;&#123;f}}`, ""); rest == post || strings.Contains(rest, "script") {
		t.Error(post)
	}
	var document struct{ Lanes []struct{ Name string } }
	if err := json.Unmarshal(asJSON(compare.Of(hostile(name))), &document); err != nil || document.Lanes[0].Name != name+"0" {
		t.Error(err, document)
	}
}

func readCSV(c compare.Comparison) (rows []map[string]string) {
	records := must(csv.NewReader(strings.NewReader(string(asCSV(c)))).ReadAll())
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, key := range records[0] {
			row[key] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestFormulasStayText(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "\t=1": `\t=1`,
		"a;=1": "a;'=1", `a,"b"`: `a,"b"`, "gpu-vm": "gpu-vm",
	} {
		for _, row := range readCSV(compare.Of(hostile(name))) {
			if row["preset"] != want {
				t.Errorf("%q became %q, want %q", name, row["preset"], want)
			}
			for key, cell := range row {
				if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
					t.Errorf("%s is a formula: %s", key, cell)
				}
			}
		}
	}
}

func TestCSVAndJSONHaveTheSameFigures(t *testing.T) {
	runs := fullRuns(2)
	runs[1].Name, runs[1].SamplesPerSecond, runs[1].TestLoss = "other", new(5000.0), nil
	c := compare.Of(runs)
	var document struct{ Lanes []map[string]any }
	if err := json.Unmarshal(asJSON(c), &document); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{
		"name": "other", "samples_per_second": "5000", "steady_speed_up": "2.5", "gpu_energy_joules": "2088",
		"cost_per_million_samples": "0.05", "fastest": "true", "baseline": "false", "test_loss": "",
		"findings": "input-wait", "warnings": "drifting",
	} {
		inJSON, present := document.Lanes[1][key]
		if inCSV := readCSV(c)[1][key]; inCSV != want || !present || strings.TrimSuffix(fmt.Sprint(inJSON), "<nil>") != want {
			t.Errorf("%s is %q in CSV and %v in JSON, want %q", key, inCSV, inJSON, want)
		}
	}
	if again := compare.Of(must(result.Decode(asJSON(c)))); string(Text(again)) != string(Text(c)) {
		t.Errorf("read back from JSON:\n%s", Text(again))
	}
}

func TestMarkdownIsReadyToPost(t *testing.T) {
	runs := fullRuns(2)
	runs[1].Name = "other"
	says(t, asMarkdown(compare.Of(runs)), "### mnist · train · 2 lanes", "| | A · gpu-vm | B · other | |:--|--:|--:| | Hardware | Tesla T4 | Tesla T4 |",
		"- **Cheapest:** A (gpu-vm), 0.125 per million samples.", `\[input-wait\] A, B: It waited.`,
		"- **gpu-vm:** A: Xeon, 1.5 usable cores, 16.0 GiB RAM, 1 x Tesla T4, driver 570.1, linux, gpubench-tui 1.0")
}

func TestPageIsSelfContainedAndHasEveryPlot(t *testing.T) {
	page := asHTML(compare.Of(fullRuns(2)))
	if found := regexp.MustCompile(`src=|href=|url\(|@import|<script|NaN|ZgotmplZ`).Find(page); found != nil {
		t.Errorf("the page holds %s", found)
	}
	says(t, page, "<figcaption>Training loss, and test loss", "<figcaption>Throughput", "<figcaption>GPU utilization",
		"<figcaption>GPU memory", "<figcaption>GPU power",
		`d="M258.0 10.0L464.0 110.0"`, // the training loss
		`d="M464.0 110.0h0"`)          // the used GPU's utilization alone
	onCPU := fullRuns(1)
	onCPU[0].GPUs[1].Used, onCPU[0].Config.Device = false, "cpu"
	says(t, asHTML(compare.Of(onCPU)), "Not measured: GPU utilization")
}

func TestHistoryHasALineForEachRun(t *testing.T) {
	const want = `Id                    Name    Job    Device  GPU       Status    Samples/s    Time  Accuracy  Util   Energy     Cost
20261225-113000-4f2a  gpu-vm  mnist  cuda:0  Tesla T4  finished      2,000  36.0 s     98.3%   77%  2,088 J  0.00900
2                     東京    watch  n/a     n/a       stopped         n/a  5.00 s       n/a   n/a      n/a      n/a
`
	runs := decode(full, `{"id": "2", "name": "東京", "status": "stopped", "config": {"mode": "watch"}, "seconds": {"total": 5}}`)
	if got := string(HistoryText(runs)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestHistoryTellsLanesApart(t *testing.T) {
	runs := fullRuns(3)
	runs[0].Group, runs[1].Group, runs[1].Config.Batch = "together", "together", 32
	for i, want := range []string{"mnist batch 64", "mnist batch 32", "mnist"} {
		if got := History(runs).Rows[i][2]; got != want {
			t.Errorf("the job is %q, want %q", got, want)
		}
	}
}
