package data

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"gpubench-tui/engine/internal/data/idx"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

//go:embed mnist/*.gz
var embedded embed.FS

// ErrDownload marks a failed download.
var ErrDownload = errors.New("download failed")

// Request names a dataset, and the model that will read it.
type Request struct {
	Source, TestSource, LabelColumn string
	// Sample is the model's input: H, W and C.
	Sample ops.Shape
	Config presets.Data
	Seed   uint64
	// Batch rounds up an epoch of synthetic data.
	Batch int
	// Progress may be nil.
	Progress func(Progress)
}

// Names lists the datasets that need no path.
func Names() []string { return []string{"mnist", "synthetic"} }

// Open fetches and lists a dataset.
func Open(ctx context.Context, request Request) (*Dataset, error) {
	d := &Dataset{Source: request.Source, Sample: request.Sample, config: request.Config, seed: request.Seed}
	d.Sample.N = 1
	switch request.Source {
	case "synthetic":
		d.openSynthetic(request.Batch)
	case "mnist":
		files, _ := fs.Sub(embedded, "mnist")
		set, err := idx.Read(files)
		if err != nil {
			return nil, err
		}
		if d.Sample != (ops.Shape{N: 1, H: set.Height, W: set.Width, C: set.Channels}) {
			return nil, errors.New("mnist needs a model whose input is 1x28x28")
		}
		d.Images, d.Classes, d.Fingerprint = true, numberedClasses(10), fingerprintOf("mnist")
		for i, split := range []idx.Split{set.Train, set.Test} {
			d.splits[i].pixels = split.Pixels
			for _, label := range split.Labels {
				d.splits[i].labels = append(d.splits[i].labels, int32(label))
			}
		}
	default:
		return nil, fmt.Errorf("there is no dataset %q", request.Source)
	}
	return d, ctx.Err()
}
