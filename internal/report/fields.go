package report

import (
	"cmp"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
)

// A field is one column of CSV and one member of a lane in JSON.
type field struct {
	key string
	// value is a string, lines, a bool or a *float64. It is missing if empty or nil.
	value any
}

// lines is text that keeps its line breaks.
type lines string

func fields(c compare.Comparison, index int) []field {
	lane := c.Lanes[index]
	run, config := lane.First(), lane.First().Config
	all := []field{
		{"lane", lane.Letter}, {"label", lane.Label}, {"name", run.Name}, {"ids", ids(lane)},
		{"status", string(lane.Outcome)}, {"repeats", number.Of(float64(len(lane.Runs)))},
		{"preset", config.Preset}, {"mode", config.Mode}, {"data", run.Data.Source},
		{"device", config.Device}, {"hardware", hardware(run)}, {"gpus", number.Of(result.Stated(run.GPUCount()))},
		{"threads", number.Of(result.Stated(config.Threads))}, {"workers", number.Of(result.Stated(config.Workers))},
		{"batch", number.Of(result.Stated(config.Batch))}, {"augment", config.Augment}, {"pipeline", config.Pipeline},
		{"kernels", config.Kernels}, {"precision", config.Precision}, {"version", run.Version},
		{"cudnn", config.CuDNN}, {"cublaslt", config.CuBLASLt}, {"peak_derived", run.PeakDerived},
		{"prompt", lines(run.Prompt)}, {"text", lines(*cmp.Or(run.Text, new(string)))},
	}
	for _, m := range measures {
		all = append(all, field{m.key, number.Of(m.value(lane))})
	}
	return append(all,
		field{"steady_doubt", string(lane.Steady.Doubt)}, field{"whole_run_doubt", string(lane.WholeRun.Doubt)},
		field{"baseline", index == c.Baseline},
		field{"fastest", c.Fastest != nil && c.Fastest.Lane == index}, field{"cheapest", c.Cheapest != nil && c.Cheapest.Lane == index},
		field{"findings", kinds(lane, findingsOf)}, field{"warnings", kinds(lane, warningsOf)},
	)
}

// kinds lists, once each, those of the findings or warnings of a lane's repeats.
func kinds(lane compare.Lane, of func(result.Run) []result.Finding) string {
	var all []string
	for _, run := range lane.Runs {
		for _, finding := range of(run) {
			all = append(all, finding.Kind)
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}
