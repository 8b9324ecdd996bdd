package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/weights"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

// rig is how one segment runs: its device, what is built there, and how it is fed.
type rig struct {
	device  backend.Device
	noGPU   string
	program backend.Program
	feed    data.Options
	// batch is one device's. That of the feed is all the replicas' together.
	batch int
	// timed is the split that steps are taken over.
	timed data.Split
	saves bool
}

// planRig settles a job's choices, and refuses one that does not fit in memory.
// If built is not nil, its back end is kept, and only the feed needs room.
func planRig(job Job, model *graph.Model, dataset *data.Dataset, built *rig) (rig, error) {
	device, noGPU, err := findDevice(job.Device, job.Threads)
	if err != nil {
		return rig{}, err
	}
	augment, err := chooseAugment(job, dataset)
	if err != nil {
		return rig{}, err
	}
	train, test := dataset.Samples()
	if job.Limits.TargetAccuracy > 0 && test == 0 {
		return rig{}, fmt.Errorf("--target-accuracy needs a test set, and %s has no usable one; give --test-data or other data", dataset.Source)
	}
	pipelines := pipelinesFor(job, device)
	for _, pipeline := range pipelines {
		at := func(batch int) rig {
			r := rig{device: device, noGPU: noGPU, timed: data.Train, saves: job.Save != ""}
			timedSamples := train
			if !job.trains() && test > 0 {
				r.timed, timedSamples = data.Test, test
			}
			copies := replicas(device)
			r.batch = min(batch, (timedSamples+copies-1)/copies)
			r.feed = data.Options{
				Pipeline: pipeline, Workers: job.Workers, Batch: min(r.batch*copies, timedSamples),
				Seed: job.Seed, Shuffle: !job.NoShuffle, Augment: augment,
			}
			r.program = program(job, model, r.batch, timedSamples, test)
			return r
		}
		chosen := at(job.Batch)
		need := func(batch int) (backend.Memory, error) { return at(batch).need(job, dataset, built) }
		last := pipeline == pipelines[len(pipelines)-1]
		var needed backend.Memory
		if needed, err = checkFit(device, chosen.batch, need, last); err == nil {
			chosen.feed.PlannedBytes = needed.HostBytes
			return chosen, nil
		}
		if last && chosen.holdsData() {
			err = fmt.Errorf("%w. The dataset takes %s of the GPU's memory, which --pipeline cached would leave free",
				err, text.Bytes(float64(dataset.StoreBytes())))
		}
	}
	return rig{}, err
}

// chooseAugment drops a preset's augmentation where there is nothing to
// augment, but refuses to ignore one that was asked for.
func chooseAugment(job Job, dataset *data.Dataset) (presets.Augment, error) {
	augment, err := job.augmentation()
	switch {
	case err != nil || augment == presets.Augment{} || job.trains() && dataset.Images && !dataset.Synthetic:
		return augment, err
	case job.Augment == "":
		return presets.Augment{}, nil
	case !job.trains():
		return augment, errors.New("prediction runs on the test set, which is never augmented; use --augment none")
	}
	return augment, fmt.Errorf("--augment %s needs images, and %s has none; use --augment none, or image data",
		job.Augment, dataset.Source)
}

// program lists the passes that a job needs: its full and its short last batches.
func program(job Job, model *graph.Model, batch, timedSamples, testSamples int) backend.Program {
	p := backend.Program{Model: model, Seed: job.Seed, Optimizer: models.Optimizer(job.Preset), Convolutions: job.convolutions()}
	add := func(mode plan.Mode, samples int) {
		for _, size := range []int{min(batch, samples), samples % batch} {
			if pass := (plan.Pass{Mode: mode, Batch: size}); size > 0 && !slices.Contains(p.Passes, pass) {
				p.Passes = append(p.Passes, pass)
			}
		}
	}
	if job.steps() {
		add(job.planMode(), timedSamples)
	}
	if !job.NoEval {
		add(plan.Infer, testSamples)
	}
	if len(p.Passes) == 0 { // a job that only saves its first weights
		add(plan.Infer, 1)
	}
	return p
}

func (j Job) planMode() plan.Mode {
	if j.trains() {
		return plan.Train
	}
	return plan.Infer
}

func (r rig) need(job Job, dataset *data.Dataset, built *rig) (need backend.Memory, err error) {
	if built == nil {
		need, err = programNeed(r.device, r.program)
	}
	if r.holdsData() && (built == nil || !built.holdsData()) {
		need.DeviceBytes += dataset.StoreBytes()
		if job.Pipeline == "auto" {
			need.DeviceBytes += r.device.Info().MemoryBytes / spareShare
		}
	}
	if r.saves && built == nil {
		need.HostBytes += weights.EncodeBytes(r.program.Model)
	}
	need.HostBytes += dataset.HostBytes(r.feed)
	return need, err
}

func (r rig) config(job Job) Config {
	model := r.program.Model
	choice, _ := choose(r.device, r.program) // sizing or opening the program reports the same error
	config := Config{
		Preset: job.Preset.Name, PresetDigest: job.Preset.Digest(), Mode: job.Mode, Parameters: model.Parameters(),
		Device: r.device.Info().Name, Threads: job.Threads, Workers: r.feed.Workers,
		CuDNN: choice.CuDNN, CuDNNMissing: choice.CuDNNMissing, CuDNNProblem: choice.CuDNNProblem,
		Kernels: choice.Kernels, Precision: choice.Precision, Batch: r.batch,
		Augment: r.feed.Augment.Name(), Pipeline: cmp.Or(r.feed.Pipeline, job.Pipeline),
		Seed: job.Seed, NoShuffle: job.NoShuffle, Load: job.Load,
	}
	if !isGPU(r.device) {
		config.Vector = r.device.Info().Kernels
	}
	for _, layer := range model.Layers {
		config.FLOPsPerSample += layerFLOPs(job, layer)
	}
	return config
}

func layerFLOPs(job Job, layer graph.Layer) int64 {
	if job.trains() {
		return layer.TrainFLOPs
	}
	return layer.ForwardFLOPs
}
