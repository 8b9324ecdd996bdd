package progress

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The names of metrics that have a meaning.
const (
	stepName = "step"
	lossName = "loss"
)

const (
	mostMetrics    = 16
	longestPattern = 1000
)

// Metric is the user's own pattern for a figure in a line. As text it is NAME=REGEX.
type Metric struct {
	name    string
	pattern *regexp.Regexp
}

var metricName = regexp.MustCompile(`^[\pL\d_][\pL\d_./@-]{0,39}$`)

// UnmarshalText refuses a pattern that could never give a number.
func (m *Metric) UnmarshalText(typed []byte) error {
	const example = `as in 'loss=cost ([\d.]+)'`
	name, expression, named := strings.Cut(string(typed), "=")
	if len(expression) > longestPattern {
		return fmt.Errorf("the pattern is longer than %d bytes; match only the words next to the number", longestPattern)
	}
	if !named || !metricName.MatchString(name) {
		return fmt.Errorf("%q is not NAME=REGEX with a name of one short word, %s", typed, example)
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return fmt.Errorf("the pattern of %s is not valid (%w); write it without look-arounds, %s", name, err, example)
	}
	if groups := pattern.NumSubexp(); groups != 1 {
		return fmt.Errorf("the pattern of %s has %d groups; put one around the number, %s, and write any other as (?:...)", name, groups, example)
	}
	if lower := strings.ToLower(name); lower == stepName || lower == lossName {
		name = lower
	}
	*m = Metric{name, pattern}
	return nil
}

// MarshalText returns what UnmarshalText reads.
func (m Metric) MarshalText() ([]byte, error) { return []byte(m.name + "=" + m.pattern.String()), nil }

func (m Metric) find(line string) (value float64, found bool) {
	match := m.pattern.FindStringSubmatch(line)
	if match == nil {
		return 0, false
	}
	digits := strings.TrimRight(strings.TrimSpace(match[1]), ".,") // a loose pattern takes in the stop after a number
	if grouped.MatchString(digits) {
		digits = strings.ReplaceAll(digits, ",", "")
	}
	value, err := strconv.ParseFloat(digits, 64)
	return value, err == nil
}

var grouped = regexp.MustCompile(`^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)

// Options is what the user says of a script.
type Options struct {
	Metrics []Metric `json:"metrics,omitzero"`
	// Batch is the samples in a step, or 0 if that is not known.
	Batch int `json:"batch,omitzero"`
}

// Check refuses metrics that do not go together.
func (o Options) Check() error {
	if len(o.Metrics) > mostMetrics {
		return fmt.Errorf("--metric is given %d times, and the limit is %d; leave some out", len(o.Metrics), mostMetrics)
	}
	for i, metric := range o.Metrics {
		if (Options{Metrics: o.Metrics[:i]}).has(metric.name) {
			return fmt.Errorf("--metric names %s twice; give it one pattern, with (?:a|b) for alternatives", metric.name)
		}
	}
	return nil
}

func (o Options) has(name string) bool {
	return slices.ContainsFunc(o.Metrics, func(m Metric) bool { return m.name == name })
}
