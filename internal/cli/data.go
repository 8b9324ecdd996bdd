package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image/png"
	"io"
	"path/filepath"
	"strings"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

type dataCommand struct {
	Source      string `arg:"" help:"${datasets}, a folder, a CSV file, a .bin file of tokens, or a .txt file with a transformer's --preset."`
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
	preset, err := presets.Load(cmp.Or(c.Preset, engine.SuitablePreset(c.Source)))
	if err != nil {
		return badInput(err)
	}
	if c.Preview == standardOutput {
		return badInput(errors.New("--preview writes a picture; give it a file, such as sheet.png"))
	}
	if c.Preview != "" && preset.IsTransformer() {
		return badInput(errors.New("--preview draws images and time series, and this is read as text; remove it"))
	}
	inputs := []string{c.Source, c.TestData, c.Preset}
	err = cmp.Or(refuseOverwrite("--preview", c.Preview, inputs...), refuseOverwrite("--json", c.JSON, inputs...), checkOutput(c.Preview), checkOutput(c.JSON))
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
		if c.Preset == "" && strings.EqualFold(filepath.Ext(c.Source), ".txt") {
			err = fmt.Errorf("%w. It was read as a table; to read it as text, add --preset shakespeare", err)
		}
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

func printInspection(out io.Writer, found engine.Inspection, preset string) {
	say := func(format string, args ...any) { fmt.Fprintln(out, text.Safe(fmt.Sprintf(format, args...))) }
	var kind string
	if found.ComputeOnly {
		kind = " (random samples: compute only)"
	} else if found.Generated {
		kind = " (generated)"
	}
	labels := " in " + text.Count(len(found.Classes)) + " classes"
	sample := fmt.Sprintf("%d x %d x %d", found.Sample[0], found.Sample[1], found.Sample[2])
	if found.Vocabulary > 0 {
		labels, sample = ", with a vocabulary of "+text.Count(found.Vocabulary), "a window of "+text.Plural(found.Sample[2], "token")
	}
	say("%s%s: %s training and %s test samples%s", found.Source, kind, text.Count(found.TrainSamples), text.Count(found.TestSamples), labels)
	say("A sample is %s for %s. Digest %s.", sample, preset, found.Digest)
	if found.Understood != "" {
		say("Read as %s.", found.Understood)
	}
	for _, note := range found.Notes {
		say("%s", note)
	}
	if found.Vocabulary > 0 {
		return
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
