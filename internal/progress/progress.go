package progress

import (
	"fmt"
	"math"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
)

// Progress is what a script's output has shown. It is plain data that survives JSON, and nothing in it changes afterwards.
type Progress struct {
	result.Script
	// Batch is the user's. Steps and Samples are 0 unless they are known.
	Batch            int                    `json:"batch"`
	Steps            int64                  `json:"steps"`
	Samples          int64                  `json:"samples"`
	SamplesPerSecond *float64               `json:"samples_per_second"`
	Series           []result.TrainingPoint `json:"series"`
}

// Fill puts the progress into a run. Costs and a projection are to be set afterwards.
func (p Progress) Fill(run *result.Run) {
	run.Script, run.Config.Batch, run.Steps, run.Samples = p.Script, p.Batch, p.Steps, p.Samples
	run.SamplesPerSecond, run.Series.Training = p.SamplesPerSecond, p.Series
}

// measure takes the counts, the speed and the curves from the loop that trains.
func (p *Progress) measure(c *counter, finished bool) {
	// These convert what it counts, and are NaN where that needs the batch.
	toSteps, toSamples := 1.0, result.Stated(p.Batch)
	if c.unit(p.Batch) == samples {
		toSteps, toSamples = 1/toSamples, 1
	}
	whole := func(count float64) int64 {
		if !(count < math.MaxInt64) {
			return 0
		}
		return int64(math.Round(count))
	}
	if missedEpochs := c.onlyItsEnd() && c.epoch > 0; !missedEpochs {
		p.Steps, p.Samples = whole(c.done(finished)*toSteps), whole(c.done(finished)*toSamples)
	}
	speed, _ := c.speed()
	p.StepsPerSecond, p.SamplesPerSecond = number.Of(speed*toSteps), number.Of(speed*toSamples)
	if c.onlyItsEnd() {
		return
	}
	var seconds float64
	for _, s := range c.timing.all() {
		count, speed := s.to-c.origin(), s.timed.speed()
		seconds += s.timed.seconds
		p.Series = append(p.Series, result.TrainingPoint{
			TrainSeconds: number.Shorten(seconds), Steps: whole(count * toSteps), Samples: whole(count * toSamples),
			Loss: short(s.lossSum / float64(s.losses)), StepsPerSecond: short(speed * toSteps), SamplesPerSecond: short(speed * toSamples),
		})
	}
}

func short(value float64) *float64 { return number.Of(number.Shorten(value)) }

// onlyItsEnd is for a bar that was drawn once, when it was over, as Rich does without a terminal.
func (c *counter) onlyItsEnd() bool { return c.bar && c.advances == 0 && c.passes == 1 && c.count > 1 }

// speed is the steady count in a second, or NaN. The script's own clock is the last resort, since it is not known what
// that covers, and is not believed if the steps would have taken longer than the script has run.
func (c *counter) speed() (perSecond float64, stated bool) {
	if timed := steady(c.timing.all(), c.origin()); timed.seconds >= leastTimed && timed.count > 0 {
		return timed.speed(), false
	}
	const rounding = 1.1
	if own := c.timing.statedSpeed(); (c.timing.buffered() || c.onlyItsEnd()) && c.counts != samplesOrSteps && c.done(false)/own <= rounding*c.latest {
		return own, true
	}
	return math.NaN(), false
}

// notes says what is missing or doubtful, with the remedy.
func (r *Reader) notes(p Progress, chosen *counter, last loss) (notes []string) {
	note := func(holds bool, sentence string) {
		if holds {
			notes = append(notes, sentence)
		}
	}
	const stepExample, lossExample = `--metric 'step=update (\d+)'`, `--metric 'loss=cost (\S+)'`
	for _, metric := range r.options.Metrics {
		_, found := r.metrics[metric.name]
		found = found || metric.name == stepName && chosen != nil || metric.name == lossName && r.loss.rank > noLoss
		note(!found, fmt.Sprintf("The pattern of --metric %s found no number.", metric.name))
	}
	note(chosen == nil && !r.options.has(stepName), "No steps of training were recognised in the output. Point to them as in "+stepExample+".")
	note(chosen != nil && last.rank == noLoss && !r.options.has(lossName), "No loss was recognised. Point to it as in "+lossExample+".")
	note(last.rank > noLoss && p.LastLoss == nil, "The last loss is not a finite number.")
	if chosen != nil {
		speed, stated := chosen.speed()
		buffered := chosen.timing.buffered()
		note(stated, "The speed is by the script's own clock, as its output was held back.")
		untimed := math.IsNaN(speed) && !r.skipped // which has a note of its own
		note(untimed && buffered, "No speed, as the output came in too few bursts. Have the script flush each line.")
		note(untimed && !buffered, "No speed, as too few steps were printed between start-up and evaluations.")
	}
	note(r.skipped, "The output came faster than it is read, so the speed may be missing, the steps too few, and the last loss an earlier one. Have the script print less.")
	return notes
}
