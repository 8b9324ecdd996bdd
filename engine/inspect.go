package engine

import (
	"context"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"

	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/data/fetch"
	"gpubench-tui/engine/internal/data/series"
)

// Datasets lists the values of Job.Data that are not paths.
func Datasets() []string { return data.Names() }

// SuitablePreset names a built-in preset whose model can read a value of Job.Data.
func SuitablePreset(source string) string {
	info, err := os.Stat(source)
	switch isFile := err == nil && !info.IsDir(); {
	case source == "mnist" || source == "fashion-mnist" || source == "synthetic" || series.HoldsPictures(source):
		return "mnist"
	case strings.EqualFold(source, "shakespeare"):
		return "shakespeare"
	case isFile && strings.EqualFold(filepath.Ext(source), ".bin"):
		return "shakespeare-small" // which takes any vocabulary, and the shortest file
	case source == "sensor" || isFile:
		return "sensor"
	}
	return "cats-dogs"
}

// Survey says how closely Inspect looks.
type Survey struct {
	// Whole fetches the dataset if need be, and decodes all of it. Without it,
	// files are only listed, and nothing is downloaded.
	Whole bool
	// Examples is how many training samples to return.
	Examples int
	// Progress, unless nil, is told of long steps.
	Progress func(Phase, Loading)
}

// Inspection is a dataset as a job would see it.
type Inspection struct {
	Data
	// NotFetched says that the dataset needs a download, which only a Whole survey makes. Only Source is then set.
	NotFetched bool `json:"-"`
	// Sample is the model's input: channels, height, width.
	Sample [3]int `json:"sample"`
	// Digest hashes the decoded samples and labels, whatever their format. It and the counts need a Whole survey.
	Digest        string `json:"digest"`
	TrainPerClass []int  `json:"train_per_class"`
	TestPerClass  []int  `json:"test_per_class"`
	// Examples are resized and augmented, and Sheet shows them all, each above its class. Tokens have neither.
	Examples []Example   `json:"-"`
	Sheet    image.Image `json:"-"`
	// Excerpt takes their place for tokens: the first characters, not yet escaped, or else the first tokens' numbers.
	Excerpt string `json:"-"`
}

const excerptTokens = 2000

// Example is one sample, with its class.
type Example struct {
	Image image.Image
	Class string
}

// Inspect describes a job's data. Its error wraps ErrRefused, unless it is the
// context's or a failed download.
func Inspect(ctx context.Context, job Job, survey Survey) (Inspection, error) {
	inspection, err := inspect(ctx, job, survey)
	if interrupted(ctx, err) {
		err = ctx.Err()
	}
	return inspection, err
}

func inspect(ctx context.Context, job Job, survey Survey) (Inspection, error) {
	job, err := job.resolve()
	if err != nil {
		return Inspection{}, refuse(err)
	}
	if !survey.Whole && (fetch.Missing(job.Data) || fetch.Missing(job.TestData)) {
		return Inspection{Data: Data{Source: job.Data}, NotFetched: true}, nil
	}
	progress := func(p data.Progress) {
		if survey.Progress != nil {
			survey.Progress(loadingOf(p))
		}
	}
	dataset, err := openDataset(ctx, job, survey.Whole, progress)
	if err != nil {
		return Inspection{}, err
	}
	augment, err := chooseAugment(job, dataset)
	if err != nil {
		return Inspection{}, refuse(err)
	}

	inspection := Inspection{Sample: [3]int{dataset.Sample.C, dataset.Sample.H, dataset.Sample.W}}
	if survey.Whole {
		whole, err := dataset.Inspect(ctx, job.Workers, progress)
		if err != nil {
			return Inspection{}, refuse(err)
		}
		inspection.Digest = whole.Digest
		inspection.TrainPerClass, inspection.TestPerClass = whole.PerClass[data.Train], whole.PerClass[data.Test]
	}
	if survey.Examples > 0 {
		examples, err := dataset.Preview(ctx, augment, job.Seed, survey.Examples)
		if err != nil {
			return Inspection{}, refuse(fmt.Errorf("no preview: %w", err))
		}
		for _, example := range examples {
			inspection.Examples = append(inspection.Examples, Example{Image: example.Image, Class: example.Class})
		}
		if len(examples) > 0 {
			inspection.Sheet = data.Sheet(examples)
		}
		tokens, err := dataset.FirstTokens(excerptTokens)
		if err != nil {
			return Inspection{}, refuse(fmt.Errorf("no preview: %w", err))
		}
		inspection.Excerpt = spell(tokens, dataset.Alphabet)
	}
	inspection.Data = describeData(dataset)
	return inspection, nil
}
