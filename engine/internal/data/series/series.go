// Package series turns a time series, from a CSV file or generated, into labelled windows.
// docs/dev/series.md has the rules.
package series

import (
	"context"
	"fmt"
	"strings"

	"gpubench-tui/presets"
)

// Options says how a series is cut and labelled.
type Options struct {
	Config presets.Series
	// LabelColumn is a column's name in any letter case, or its number in the file, counted from 1.
	// Without it, windows are labelled by the trend that follows them.
	LabelColumn string
	// TestPath is a CSV file with the test set. Without it, the last 20% of the rows are the test set.
	TestPath string
}

// Series is a table and the windows on it. All its text is safe to print in a terminal.
type Series struct {
	// Values is the table, row by row: the training rows, then the test rows. Each column is standardised by
	// its training rows.
	Values []float32
	// Width is the number of values in a row: one for each of Columns, then zeros up to 6.
	Width int
	// Window is the number of rows in a window.
	Window      int
	Train, Test Windows // neither is empty
	Classes     []string

	Understood string    // how the file was read
	Columns    []string  // the inputs
	LeftOut    []LeftOut // every other column, the label column among them
	Labelling  string    // where the classes come from, as a phrase
	Notes      []string  // sentences that the user should see: what was assumed, and what makes accuracy meaningless
	Files      []File    // the file, then the test file; none for a generated series
}

// Windows lists windows in time order.
type Windows struct {
	Starts []int32 // each window's first row
	Labels []int32 // each window's index in Classes
}

// LeftOut is a column that is not an input.
type LeftOut struct{ Column, Reason string }

func (l LeftOut) String() string { return l.Column + " (" + l.Reason + ")" }

// File is a file that was read.
type File struct {
	Name  string // without its folder
	Bytes int64
}

// Sample returns the Window x Width values from a start row on. It is a view of Values, not a copy.
func (s *Series) Sample(start int32) []float32 {
	from := int(start) * s.Width
	return s.Values[from : from+s.Window*s.Width : from+s.Window*s.Width]
}

// Read reads a CSV file. Errors name the file and, where there is one, the line and column.
func Read(ctx context.Context, path string, options Options) (*Series, error) {
	train, err := readTable(ctx, path, labelChoice{name: strings.TrimSpace(options.LabelColumn)})
	if err != nil {
		return nil, err
	}
	if options.TestPath == "" {
		return assemble(train, nil, options.Config)
	}
	test, err := readTable(ctx, options.TestPath, train.label)
	if err != nil {
		return nil, err
	}
	if err := test.alignWith(train); err != nil {
		return nil, fmt.Errorf("%s: %w", test.source, err)
	}
	return assemble(train, test, options.Config)
}

// Generate makes the sensor series of a seed: 50,000 minutes of 16 integer readings, labelled by their trend.
func Generate(seed uint64, config presets.Series) (*Series, error) {
	return assemble(generate(seed), nil, config)
}
