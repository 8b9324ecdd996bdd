package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image/png"
	"io"
	"os"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

type dataCommand struct {
	Source      string `arg:"" help:"${datasets}, a folder or a CSV file."`
	TestData    string `placeholder:"PATH" help:"A separate test set."`
	Preset      string `placeholder:"PRESET" help:"The model to prepare samples for. Default: one that suits the data."`
	Augment     word   `placeholder:"none" help:"none, flip or full, for the preview."`
	LabelColumn string `placeholder:"NAME" help:"The column of a CSV file that holds the class."`
	Seed        uint64 `default:"1" help:"Seed of the held-out samples, the preview and generated data."`
	Preview     string `placeholder:"FILE.png" help:"Write a sheet of samples as the model sees them."`
	JSON        string `placeholder:"FILE" help:"Write the description as JSON; - is stdout."`
}

const (
	previewSamples = 32
	listedClasses  = 20
)

func (c dataCommand) Run(ctx context.Context) error {
	preset, err := presets.Load(cmp.Or(c.Preset, suitablePreset(c.Source)))
	if err != nil {
		return badInput(err)
	}
	if c.Preview == standardOutput {
		return badInput(errors.New("--preview writes a picture; give it a file, such as sheet.png"))
	}
	inputs := []string{c.Source, c.TestData, c.Preset}
	err = cmp.Or(spares("--preview", c.Preview, inputs...), spares("--json", c.JSON, inputs...), checkOutput(c.Preview), checkOutput(c.JSON))
	if err != nil {
		return err
	}

	line, lastShown := newStatusLines(), time.Now()
	survey := engine.Survey{Whole: true, Progress: func(phase engine.Phase, l engine.Loading) {
		if time.Since(lastShown) >= redrawEvery {
			line.show(nil, loading(phase, &l))
			lastShown = time.Now()
		}
	}}
	if c.Preview != "" {
		survey.Examples = previewSamples
	}
	found, err := engine.Inspect(ctx, engine.Job{
		Preset: preset, Data: c.Source, TestData: c.TestData, LabelColumn: c.LabelColumn, Augment: string(c.Augment), Seed: c.Seed,
	}, survey)
	line.show(nil)
	if errors.Is(err, engine.ErrRefused) {
		return badInput(err)
	} else if err != nil {
		return err
	}

	printInspection(forPeople(c.JSON), found, preset.Name)
	return cmp.Or(
		writeOutput(c.Preview, func(to io.Writer) error { return png.Encode(to, found.Sheet) }),
		writeJSON(c.JSON, found),
	)
}

func suitablePreset(source string) string {
	if source == "mnist" || source == "fashion-mnist" || source == "synthetic" {
		return "mnist"
	}
	if info, err := os.Stat(source); source == "sensor" || err == nil && !info.IsDir() {
		return "sensor"
	}
	return "cats-dogs"
}

func printInspection(out io.Writer, found engine.Inspection, preset string) {
	say := func(format string, args ...any) { fmt.Fprintln(out, text.Safe(fmt.Sprintf(format, args...))) }
	var kind string
	if found.ComputeOnly {
		kind = " (random samples: compute only)"
	} else if found.Generated {
		kind = " (generated)"
	}
	say("%s%s: %s training and %s test samples in %s classes", found.Source, kind,
		text.Count(found.TrainSamples), text.Count(found.TestSamples), text.Count(len(found.Classes)))
	say("A sample is %d x %d x %d for %s. Digest %s.", found.Sample[0], found.Sample[1], found.Sample[2], preset, found.Digest)
	for _, note := range found.Notes {
		say("%s", note)
	}

	say("")
	say("%10s %10s  %s", "Training", "Test", "Class")
	for i, class := range found.Classes[:min(len(found.Classes), listedClasses)] {
		say("%10s %10s  %s", text.Count(found.TrainPerClass[i]), text.Count(found.TestPerClass[i]), class)
	}
	if more := len(found.Classes) - listedClasses; more > 0 {
		say("%10s %10s  and %s more, which --json lists", "", "", text.Count(more))
	}
	if len(found.Skipped) > 0 {
		say("")
		say("%s skipped:", text.Plural(len(found.Skipped), "file"))
	}
	for _, skip := range found.Skipped {
		say("  %s: %s", skip.Path, skip.Reason)
	}
}
