package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

func shows(spelled string) bool { return spelled != "" && spelled != text.Missing }

// join leaves out the parts that are empty or missing.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return !shows(part) }), separator)
}

// phrase puts a spelled value in place of a format's %s, and is empty without one.
func phrase(format, value string) string {
	if !shows(value) {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func count(value float64) string {
	if math.IsNaN(value) {
		return text.Missing
	}
	return text.Count(int64(math.Round(value)))
}

func sentence(s string) string {
	if s == "" || strings.HasSuffix(s, ".") {
		return s
	}
	return s + "."
}

// rateTitle is "Samples/s" or "Tokens/s".
func rateTitle(unit result.Unit) string { return strings.ToUpper(unit.Rate()[:1]) + unit.Rate()[1:] }

func perMillion(lane compare.Lane) string {
	return phrase("%s per million "+lane.Unit().Plural(), lane.Cost(lane.CostPerMillion.Median))
}

// augment is empty for tokens, which have no augmentation.
func augment(run *result.Run, name string) string {
	if run.Unit() != result.Samples {
		return ""
	}
	return phrase("augment %s", name)
}

func threads(device string, n int) string {
	if device != "cpu" || n == 0 {
		return ""
	}
	return text.Plural(n, "thread")
}
