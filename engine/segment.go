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

// segment is how one stretch of a job runs: its device, what is built there, and how it is fed.
type segment struct {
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

// planSegment settles a job's choices, and refuses one that does not fit in memory.
// If built is not nil, its back end is kept, and only the feed needs room.
func planSegment(job Job, model *graph.Model, dataset *data.Dataset, built *segment) (segment, error) {
	device, noGPU, err := findDevice(job.Device, job.Threads)
	if err != nil {
		return segment{}, err
	}
	arithmetic, err := job.arithmeticOn(device)
	if err != nil {
		return segment{}, err
	}
	augment, err := chooseAugment(job, dataset)
	if err != nil {
		return segment{}, err
	}
	train, test := dataset.Samples()
	if job.Limits.TargetAccuracy > 0 && test == 0 {
		return segment{}, fmt.Errorf("--target-accuracy needs a test set, and %s has no usable one; give --test-data or other data", dataset.Source)
	}
	pipelines := pipelinesFor(job, device)
	for _, pipeline := range pipelines {
		at := func(batch int) segment {
			s := segment{device: device, noGPU: noGPU, timed: data.Train, saves: job.Save != ""}
			timedSamples := train
			copies := replicas(device)
			if job.generates() { // streams are not drawn from the dataset
				timedSamples = batch * copies
			} else if !job.trains() && test > 0 {
				s.timed, timedSamples = data.Test, test
			}
			s.batch = min(batch, (timedSamples+copies-1)/copies)
			s.feed = data.Options{
				Pipeline: pipeline, Workers: job.Workers, Batch: min(s.batch*copies, timedSamples),
				Seed: job.Seed, Shuffle: !job.NoShuffle, NoTest: job.NoEval && job.trains(), Augment: augment,
			}
			s.program = program(job, arithmetic, model, s.batch, timedSamples, test)
			return s
		}
		chosen := at(job.Batch)
		need := func(batch int) (backend.Memory, error) { return at(batch).need(job, dataset, built) }
		last := pipeline == pipelines[len(pipelines)-1]
		var needed backend.Memory
		if needed, err = checkFit(device, chosen.batch, need, last, job.otherCures()); err == nil {
			chosen.feed.PlannedBytes = needed.HostBytes
			return chosen, nil
		}
		if last && chosen.holdsData() {
			err = fmt.Errorf("%w. The dataset takes %s of the GPU's memory, which --pipeline cached would leave free",
				err, text.Bytes(float64(dataset.StoreBytes(chosen.feed))))
		}
	}
	return segment{}, err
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
	case !job.trains() && !job.Preset.IsTransformer():
		return augment, errors.New("prediction runs on the test set, which is never augmented; use --augment none")
	}
	return augment, fmt.Errorf("--augment %s needs images, and %s has none; use --augment none, or image data",
		job.Augment, dataset.Source)
}

// program lists the passes that a job needs: its full and its short last batches, and those of generation.
func program(job Job, arithmetic arithmetic, model *graph.Model, batch, timedSamples, testSamples int) backend.Program {
	p := backend.Program{
		Model: model, Seed: job.Seed, Optimizer: models.Optimizer(job.Preset, model), Precision: arithmetic.precision, Libraries: arithmetic.libraries,
	}
	include := func(pass plan.Pass) {
		if pass.Batch > 0 && !slices.Contains(p.Passes, pass) {
			p.Passes = append(p.Passes, pass)
		}
	}
	add := func(mode plan.Mode, samples int) {
		include(plan.Pass{Mode: mode, Batch: min(batch, samples)})
		include(plan.Pass{Mode: mode, Batch: samples % batch})
	}
	addRound := func(streams, promptTokens int) {
		include(plan.Pass{Mode: plan.Generate, Batch: streams, Tokens: promptTokens})
		include(plan.Pass{Mode: plan.Generate, Batch: streams, Tokens: 1})
	}
	if job.generates() {
		addRound(batch, job.promptTokens())
	} else if job.steps() {
		add(job.planMode(), timedSamples)
	}
	if job.writes() {
		addRound(1, job.carriedTokens())
	}
	if job.scores() {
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

func (s segment) need(job Job, dataset *data.Dataset, built *segment) (need backend.Memory, err error) {
	if built == nil {
		need, err = programNeed(s.device, s.program)
	}
	if s.holdsData() && (built == nil || !built.holdsData()) {
		need.DeviceBytes += dataset.StoreBytes(s.feed)
		if job.Pipeline == "auto" {
			need.DeviceBytes += s.device.Info().MemoryBytes / spareShare
		}
	}
	if s.saves && built == nil {
		need.HostBytes += weights.EncodeBytes(s.program.Model)
	}
	if job.generates() {
		need.HostBytes += int64(s.batch) * int64(job.generation().Capacity) * plan.WordBytes // the prompts
	} else {
		need.HostBytes += dataset.HostBytes(s.feed)
	}
	return pooled(s.device, need), err
}

func (s segment) config(job Job) Config {
	model := s.program.Model
	choice, _ := choose(s.device, s.program) // sizing or opening the program reports the same error
	config := Config{
		Preset: job.Preset.Name, PresetDigest: job.Preset.Digest(), Mode: job.Mode, Parameters: model.Parameters(),
		Device: s.device.Info().Name, Threads: job.Threads, Workers: s.feed.Workers,
		CuDNN: choice.CuDNN, CuBLASLt: choice.CuBLASLt, CuDNNMissing: choice.CuDNNMissing, CuBLASLtMissing: choice.CuBLASLtMissing, CuDNNProblem: choice.LibraryProblem,
		Kernels: choice.Kernels(), KernelProblem: choice.KernelProblem, Precision: choice.Precision.String(), Batch: s.batch,
		Augment: s.feed.Augment.Name(), Pipeline: cmp.Or(s.feed.Pipeline, job.Pipeline),
		Seed: job.Seed, NoShuffle: job.NoShuffle, Load: job.Load,
	}
	if !isGPU(s.device) {
		config.Vector = s.device.Info().Kernels
	}
	for _, layer := range model.Layers {
		config.FLOPsPerSample += layerFLOPs(job, layer)
	}
	if job.generates() {
		config.TokensPerSample, config.PromptTokens, config.NewTokens = 1, job.promptTokens(), job.Tokens
		config.Temperature, config.BytesPerStep = job.Temperature, s.bytesPerStep(job)
	} else {
		config.TokensPerSample = job.Preset.Model.Transformer.Context
	}
	return config
}

func layerFLOPs(job Job, layer graph.Layer) int64 {
	switch {
	case job.trains():
		return layer.TrainFLOPs
	case job.generates():
		return job.tokenFLOPs(layer)
	}
	return layer.ForwardFLOPs
}
