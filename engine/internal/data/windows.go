package data

import (
	"context"
	"fmt"
	"strings"

	"gpubench-tui/engine/internal/data/series"
)

func (d *Dataset) openSeries(ctx context.Context, request Request) (err error) {
	if d.Sample.C != 1 {
		return fmt.Errorf("%q is read as a time series, whose windows have one channel, but the model takes %d; "+
			"use the sensor preset, or give a folder of images", d.Source, d.Sample.C)
	}
	files := newFingerprint()
	if d.Generated = d.Source == sensorName; d.Generated {
		files.add(sensorName, 0)
		d.series, err = series.Generate(d.seed, d.config.Series)
	} else {
		request.report(Progress{What: "reading the time series"})
		options := series.Options{Config: d.config.Series, LabelColumn: request.LabelColumn, TestPath: request.TestSource}
		d.series, err = series.Read(ctx, d.Source, options)
	}
	if err != nil {
		return err
	}

	s := d.series
	for _, file := range s.Files {
		files.add(file.Name, file.Bytes)
	}
	d.Sample.H, d.Sample.W = s.Window, s.Width
	d.Classes, d.Fingerprint, d.Notes = s.Classes, files.String(), seriesNotes(s)
	for split, windows := range [...]series.Windows{Train: s.Train, Test: s.Test} {
		d.splits[split].labels, d.splits[split].starts = windows.Labels, windows.Starts
	}
	return nil
}

func seriesNotes(s *series.Series) []string {
	notes := []string{"columns used: " + strings.Join(s.Columns, ", ")}
	var leftOut []string
	for _, column := range s.LeftOut {
		leftOut = append(leftOut, column.String())
	}
	if len(leftOut) > 0 {
		notes = append(notes, "columns left out: "+strings.Join(leftOut, ", "))
	}
	notes = append(notes, "classes: "+s.Labelling)
	return append(notes, s.Notes...)
}
