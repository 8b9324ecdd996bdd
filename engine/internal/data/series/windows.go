package series

import (
	"fmt"
	"math"
	"slices"

	"gpubench-tui/presets"
)

const minWidth = 6

// The classes of the trend rule.
const (
	up = iota
	flat
	down
)

// part is the rows of a table that are for training, or for testing.
type part struct {
	*table
	from, to int
}

// assemble cuts the tables into windows. Without a test table, the end of the training table is the test set.
func assemble(train, test *table, config presets.Series) (*Series, error) {
	s := &Series{
		Width: max(len(train.inputs), minWidth), Window: config.Window,
		Understood: train.understood, Columns: train.names(), LeftOut: train.leftOut, Notes: train.notes, Files: train.files,
	}
	span, err := s.chooseLabels(train, config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", train.source, err)
	}
	training := part{train, 0, train.rows * 4 / 5}
	testing := part{train, training.to, train.rows}
	// A test window is one that ends in the test rows. It may look back on training rows, as a forecast does.
	testWindows := part{train, training.to - config.Window + 1, train.rows}
	needed := max((5*span+3)/4, 5*(span-config.Window)+1)
	remedy := "as its last 20% is the test set: use a longer file, --test-data"
	if test != nil {
		training, testing = part{train, 0, train.rows}, part{test, 0, test.rows}
		testWindows, needed, remedy = testing, span, "at the least: use a longer file"
		s.Notes, s.Files = append(s.Notes, test.notes...), append(s.Files, test.files...)
	}
	for _, p := range []part{training, testWindows} {
		if p.to-p.from < span {
			return nil, fmt.Errorf("%s has %d rows of data, but a labelled window takes %d, so it needs %d %s "+
				"or a preset with a shorter window", p.source, p.rows, span, needed, remedy)
		}
	}
	s.Train = training.windows(0, span, config)
	s.Test = testWindows.windows(training.to+testWindows.from-testing.from, span, config)
	s.noteOneClass("training", s.Train)
	s.noteOneClass("test", s.Test)
	if err := s.standardise(training, testing); err != nil {
		return nil, err
	}
	return s, nil
}

// chooseLabels names the classes, and returns the number of rows that a window and its label take.
func (s *Series) chooseLabels(t *table, config presets.Series) (span int, err error) {
	if t.labels != nil {
		s.Classes, s.Labelling = t.labels.names(), fmt.Sprintf("%s in a window's last row", t.labels.column)
		return config.Window, nil
	}
	if last := max(config.HighColumn, config.LowColumn, config.ValueColumn); last > len(t.inputs) {
		return 0, fmt.Errorf("the trend rule needs %d numeric columns and there are %d: name the column that holds the classes "+
			"with --label-column. The columns are %s", last, len(t.inputs), list(t.allNames()))
	}
	s.Classes = []string{up: "up", flat: "flat", down: "down"}
	s.Labelling = fmt.Sprintf("the trend of %s over %d rows, with %s as the high and %s as the low",
		s.Columns[config.ValueColumn-1], config.Horizon, s.Columns[config.HighColumn-1], s.Columns[config.LowColumn-1])
	return config.Window + config.Horizon - 1, nil
}

// windows lists every window that, with its horizon, lies inside the part, which begins at row offset of the result.
func (p part) windows(offset, span int, config presets.Series) Windows {
	count := p.to - p.from - span + 1
	w := Windows{Starts: make([]int32, count), Labels: make([]int32, count)}
	for i := range count {
		w.Starts[i] = int32(offset + i)
		if last := p.from + i + config.Window - 1; p.labels != nil {
			w.Labels[i] = p.labels.rows[last]
		} else {
			w.Labels[i] = p.trend(last, config)
		}
	}
	return w
}

// trend returns the class of the horizon that starts at a row.
func (t *table) trend(row int, config presets.Series) int32 {
	horizon := func(column int) []float64 { return t.inputs[column-1].values[row : row+config.Horizon] }
	value := horizon(config.ValueColumn)
	start, end := value[0], value[len(value)-1]
	switch {
	case end-start > config.Move && start-slices.Min(horizon(config.LowColumn)) < config.Setback:
		return up
	case start-end > config.Move && slices.Max(horizon(config.HighColumn))-start < config.Setback:
		return down
	}
	return flat
}

func (s *Series) noteOneClass(split string, w Windows) {
	if slices.Min(w.Labels) == slices.Max(w.Labels) {
		s.Notes = append(s.Notes, fmt.Sprintf("Every %s window is of class %s, so accuracy says little: "+
			"choose the classes with --label-column, or use other data.", split, s.Classes[w.Labels[0]]))
	}
}

func (s *Series) standardise(training, testing part) error {
	means, deviations := make([]float64, len(s.Columns)), make([]float64, len(s.Columns))
	for c, column := range training.inputs {
		means[c], deviations[c] = moments(column.values[:training.to])
	}
	s.Values = make([]float32, (training.to+testing.to-testing.from)*s.Width)
	out := s.Values
	for _, p := range []part{training, testing} {
		for row := p.from; row < p.to; row++ {
			for c := range p.inputs {
				value := p.inputs[c].values[row]
				score := (value - means[c]) / deviations[c]
				if math.Abs(score) > math.MaxFloat32 {
					return fmt.Errorf("%s: %g in %s is too far from the training rows to standardise: correct it",
						p.source, value, s.Columns[c])
				}
				out[c] = float32(score)
			}
			out = out[s.Width:]
		}
	}
	return nil
}

// moments returns the mean and the standard deviation, which for a constant is given as 1.
func moments(values []float64) (mean, deviation float64) {
	// Summing differences from the first value makes the mean of a constant exact.
	var sum, squares float64
	for _, value := range values {
		sum += value - values[0]
	}
	mean = values[0] + sum/float64(len(values))
	for _, value := range values {
		squares += float64((value - mean) * (value - mean)) // the conversion forbids an FMA, whose bits would differ
	}
	if deviation = math.Sqrt(squares / float64(len(values))); deviation == 0 {
		deviation = 1
	}
	return mean, deviation
}
