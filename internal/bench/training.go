package bench

import (
	"cmp"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
)

// training turns a job's events into the engine's half of a result.
type training struct {
	run     result.Run
	stretch curve[stretch]
	scores  curve[score]
	epochs  curve[epoch]
	ended   int // epochs
	// setup is the current segment's, and skippedBefore the count of skipped steps at its start.
	setup         engine.Setup
	skippedBefore int64
}

func newTraining(run result.Run) training {
	return training{
		run:     run,
		stretch: curve[stretch]{limit: 400, merge: stretch.merge},
		scores:  curve[score]{limit: 400, merge: score.merge},
		epochs:  curve[epoch]{limit: runner.SingleEpochs, merge: epoch.merge},
	}
}

func (t *training) add(event engine.Event) {
	run, totals := &t.run, event.Totals
	run.Seconds, run.Steps, run.Samples, run.FirstLosses = totals.Seconds, totals.Steps, totals.Samples, totals.FirstLosses
	if event.Setup != nil {
		t.begin(*event.Setup, totals)
	}
	run.SkippedSteps = totals.SkippedSteps
	if n := len(run.Segments); n > 0 {
		segment := &run.Segments[n-1]
		segment.Speed = totals.Speed
		segment.Arithmetic = result.ArithmeticAt(segment.SamplesPerSecond, t.setup.Config, t.setup.Device)
		segment.TokenRates = result.TokenRatesAt(segment.Speed, t.setup.Config, t.setup.Device)
		if totals.SkippedSteps != nil && segment.Precision == "fp16" {
			segment.SkippedSteps = new(*totals.SkippedSteps - t.skippedBefore)
		}
	}
	if event.Data != nil {
		run.Data = *event.Data
	}
	if i := event.Interval; i != nil {
		t.stretch.add(stretch{
			trainSeconds: totals.Seconds.Train, samples: totals.Samples,
			loss: weighted(number.Value(i.Loss), float64(i.Samples)), accuracy: weighted(number.Value(i.Accuracy), float64(i.Samples)),
			speed: mean{float64(i.Samples), i.Seconds}, inputWait: mean{i.InputWaitSeconds, i.Seconds},
		})
	}
	if event.Score != nil {
		run.TestLoss, run.TestAccuracy = event.Score.Loss, event.Score.Accuracy
		t.scores.add(score{Samples: totals.Samples, Score: *event.Score})
	}
	if event.Epoch != nil {
		t.ended++
		t.epochs.add(epoch{Number: t.ended, Epoch: *event.Epoch})
	}
	if end := event.End; end != nil {
		run.Status, run.CeilingSamplesPerSecond = end.Status, end.CeilingSamplesPerSecond
		run.SecondsToAccuracy, run.Latency, run.Text = end.SecondsToAccuracy, end.Latency, end.Text
		if end.Error != "" {
			run.Error = &end.Error
		}
		if end.Status == engine.Diverged { // the last score was that of other weights
			run.TestLoss, run.TestAccuracy = nil, nil
		}
	}
}

// maxSegments bounds a record however long a key is held down. Past it, the latest replaces the one before.
const maxSegments = 500

func (t *training) begin(setup engine.Setup, totals engine.Totals) {
	run, config := &t.run, setup.Config
	if len(run.Segments) == 0 {
		run.Config, run.Device = config, setup.Device
	}
	run.Data = setup.Data
	t.setup, t.skippedBefore = setup, *cmp.Or(totals.SkippedSteps, new(int64))
	if setup.Limits.TargetAccuracy > 0 {
		run.TargetAccuracy = &setup.Limits.TargetAccuracy
	}
	run.Segments = append(run.Segments[:min(len(run.Segments), maxSegments-1)], result.Segment{
		Device: config.Device, Threads: config.Threads, Augment: config.Augment, Pipeline: config.Pipeline,
		Kernels: config.Kernels, Precision: config.Precision, CuDNN: config.CuDNN, CuBLASLt: config.CuBLASLt, KernelProblem: config.KernelProblem,
		StartSteps: totals.Steps, StartSamples: totals.Samples, StartTrainSeconds: totals.Seconds.Train, StartSeconds: totals.Seconds.Total,
	})
}

// result returns a run that shares nothing that will change. Its lists are empty rather than nil.
func (t *training) result() result.Run {
	run := t.run
	run.FirstLosses = append([]*float64{}, run.FirstLosses...)
	run.Segments = append([]result.Segment{}, run.Segments...)
	if len(run.Segments) == 1 {
		only := run.Segments[0]
		run.SamplesPerSecond, run.Arithmetic, run.TokenRates = only.SamplesPerSecond, only.Arithmetic, only.TokenRates
	}
	run.Epochs = make([]result.Epoch, len(t.epochs.points))
	for i, e := range t.epochs.points {
		run.Epochs[i] = result.Epoch(e)
	}
	for _, s := range t.scores.points {
		run.Series.Test = append(run.Series.Test, result.TestPoint(s))
	}
	for _, s := range t.stretch.points {
		run.Series.Training = append(run.Series.Training, result.TrainingPoint{
			TrainSeconds: number.Shorten(s.trainSeconds), Samples: s.samples, Loss: s.loss.short(), Accuracy: s.accuracy.short(),
			SamplesPerSecond: s.speed.short(), InputWaitShare: s.inputWait.short(),
		})
	}
	return run
}

type stretch struct {
	trainSeconds                     float64
	samples                          int64
	loss, accuracy, speed, inputWait mean
}

func (s stretch) merge(later stretch) stretch {
	later.loss, later.accuracy = s.loss.plus(later.loss), s.accuracy.plus(later.accuracy)
	later.speed, later.inputWait = s.speed.plus(later.speed), s.inputWait.plus(later.inputWait)
	return later
}

type score result.TestPoint

func (score) merge(later score) score { return later }

type epoch result.Epoch

func (e epoch) merge(later epoch) epoch {
	later.Epoch = runner.JoinEpochs(e.Epoch, later.Epoch)
	return later
}
