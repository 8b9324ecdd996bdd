package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// An aspect is part of what a run's work is. Its facets go from the coarsest to the finest.
type aspect struct {
	name   string
	facets []facet
}

var aspects = []aspect{
	{"model", []facet{
		presetName,
		parameters,
		func(run *result.Run) string { return named("preset digest", run.Config.PresetDigest) },
	}},
	{"mode", []facet{modeName}},
	{"data", []facet{
		trainingSamples,
		func(run *result.Run) string { return named("fingerprint", run.Data.Fingerprint) },
		labelling,
	}},
	{"augmentation", []facet{func(run *result.Run) string { return lastSegment(run).Augment }}},
	{"batch", []facet{batchSize}},
	{"context", []facet{contextLength}},
	{"prompt", []facet{promptLength}},
	{"tokens", []facet{newTokens}},
	{"precision", []facet{func(run *result.Run) string { return lastSegment(run).Precision }}},
	{"kernels", []facet{func(run *result.Run) string { return lastSegment(run).Kernels }}},
	{"decoder", []facet{decoder}},
	{"version", []facet{func(run *result.Run) string { return run.Version }}},
}

// decoder is the version that gave a run the pixels of its image files.
func decoder(run *result.Run) string {
	if !run.Data.NeedsDecoding {
		return ""
	}
	return fmt.Sprint("version ", max(run.Data.Decoder, 1))
}

func batchSize(run *result.Run) string {
	if run.Unit() == result.GeneratedTokens {
		return counted(run.Config.Batch, "stream")
	}
	return counted(run.Config.Batch, "sample")
}

// trainingSamples is no facet of random data, whose epoch is rounded up to whole steps of all the GPUs.
func trainingSamples(run *result.Run) string {
	if run.Data.ComputeOnly {
		return ""
	}
	return counted(run.Data.TrainSamples, "training sample")
}

// lastSegment has the settings that a run ended with, which a probe of a steered run repeats.
func lastSegment(run *result.Run) result.Segment {
	if n := len(run.Segments); n > 1 {
		return run.Segments[n-1]
	}
	return result.Segment{Augment: run.Config.Augment, Precision: run.Config.Precision, Kernels: run.Config.Kernels}
}

func dataSource(run *result.Run) string { return run.Data.Source }

// labelling is how a CSV file's windows got their classes, which its fingerprint does not show.
func labelling(run *result.Run) string {
	for _, note := range run.Data.Notes {
		if how, found := strings.CutPrefix(note, "classes: "); found {
			return "classes from " + how
		}
	}
	return ""
}

// telling returns the first facet that two of the runs state differently, or nil.
func (a aspect) telling(runs ...*result.Run) facet {
	differs := func(f facet) bool {
		var first string
		return slices.ContainsFunc(runs, func(run *result.Run) bool {
			value := f(run)
			if first == "" {
				first = value
			}
			return value != "" && value != first
		})
	}
	i := slices.IndexFunc(a.facets, differs)
	// The same files under another path are the same data, so the source counts only where fingerprints do not vouch for it.
	if a.name == "data" && differs(dataSource) && (i >= 0 || slices.ContainsFunc(runs, func(run *result.Run) bool { return run.Data.Fingerprint == "" })) {
		return dataSource
	}
	if i < 0 {
		return nil
	}
	return a.facets[i]
}

// sameWork says whether nothing shows two runs' work to differ. Another version, of the program or of its decoder, is only worth a note.
func sameWork(a, b *result.Run) bool {
	return !slices.ContainsFunc(aspects, func(each aspect) bool {
		return each.name != "version" && each.name != "decoder" && each.telling(a, b) != nil
	})
}

func (c *Comparison) differentWork() []Note {
	runs := make([]*result.Run, len(c.Lanes))
	for i, lane := range c.Lanes {
		runs[i] = lane.First()
	}
	var notes []Note
	for _, a := range aspects {
		f := a.telling(runs...)
		if f == nil {
			continue
		}
		var groups text.Groups
		for i, run := range runs {
			if value := f(run); value != "" {
				groups.Add(value, c.Lanes[i].Letter)
			}
		}
		var values []string
		for _, group := range groups {
			values = append(values, fmt.Sprintf("%s (%s)", group.Key, some(group.Members)))
		}
		if a.name == "model" && !slices.ContainsFunc(runs, func(run *result.Run) bool { return !run.Watched() }) {
			a.name = "command"
		}
		notes = append(notes, Note{"different-" + a.name, fmt.Sprintf("Different work: the lanes differ in %s: %s.", a.name, some(values))})
	}
	return notes
}

func some(items []string) string { return text.List(items, 8) }

const (
	comparedLosses = 3
	lossTolerance  = 1e-3
)

// differentLosses holds each fp32 run against the first that began from the same weights and batches.
func (c *Comparison) differentLosses() []Note {
	type start struct {
		config          engine.Config
		data, labelling string
		gpus            int
	}
	type witness struct {
		letter string
		losses []*float64
	}
	var notes []Note
	firsts := map[start]witness{}
	for _, lane := range c.Lanes {
		for i := range lane.Runs {
			run, config := &lane.Runs[i], lane.Runs[i].Config
			steeredEarly := len(run.Segments) > 1 && run.Segments[1].StartSamples < int64(comparedLosses*config.Batch)
			// A weights file's name does not say what was in it.
			if config.Precision != "fp32" || config.Load != "" || len(run.FirstLosses) == 0 || steeredEarly {
				continue
			}
			key := start{data: run.Data.Fingerprint, labelling: labelling(run), gpus: max(run.GPUCount(), 1), config: engine.Config{
				PresetDigest: config.PresetDigest, Parameters: config.Parameters, Mode: config.Mode,
				Batch: config.Batch, Augment: config.Augment, Seed: config.Seed, NoShuffle: config.NoShuffle,
			}}
			if config.PresetDigest == "" || key.data == "" {
				key.config.Preset, key.data = config.Preset, run.Data.Source
			}
			first, seen := firsts[key]
			if !seen {
				firsts[key] = witness{lane.Letter, run.FirstLosses}
			} else if step := firstMismatch(first.losses, run.FirstLosses); step >= 0 {
				notes = append(notes, Note{"different-losses", fmt.Sprintf(
					"Two runs should have had the same first three fp32 losses, and differ: step %d gave %s in %s and %s in %s. "+
						"One computes wrongly or read other data: run selftest on each machine.",
					step+1, loss(first.losses[step]), first.letter, loss(run.FirstLosses[step]), lane.Letter)})
				break
			}
		}
	}
	return notes
}

func firstMismatch(a, b []*float64) int {
	for step := range min(len(a), len(b), comparedLosses) {
		if (a[step] != nil || b[step] != nil) && !near(number.Value(a[step]), number.Value(b[step]), lossTolerance) {
			return step
		}
	}
	return -1
}

func loss(value *float64) string {
	if value == nil {
		return "no finite loss"
	}
	return fmt.Sprintf("%.6g", *value)
}

// noteOn adds a note about the lanes that something is true of, if there are any.
func (c *Comparison) noteOn(notes []Note, kind, sentence string, concerns func(Lane) bool) []Note {
	var letters []string
	for _, lane := range c.Lanes {
		if concerns(lane) {
			letters = append(letters, lane.Letter)
		}
	}
	if len(letters) == 0 {
		return notes
	}
	if len(c.Lanes) > 1 {
		sentence = some(letters) + ": " + sentence
	}
	return append(notes, Note{kind, sentence})
}

func (c *Comparison) lengthNotes() []Note {
	base, units := c.Lanes[c.Baseline], c.Unit().Plural()
	notes := c.noteOn(nil, "same-time", "Worked for as long as "+base.Letter+" but not on as many "+units+", "+
		"so the whole-run speed-up compares "+units+" over total time.",
		func(l Lane) bool { return lengths(l, base) == sameTime })
	notes = c.noteOn(notes, "different-length", "No whole-run speed-up, for "+base.Letter+" worked through another number of "+units+".",
		func(l Lane) bool { return lengths(l, base) == unequal })
	return c.noteOn(notes, "different-evaluation", "The whole-run speed-up is uneven, for the test set was scored either here or in "+base.Letter+", but not in both.",
		func(l Lane) bool {
			a, b := l.First().Seconds, base.First().Seconds
			return !math.IsNaN(l.WholeRun.Ratio) && a.Train > 0 && b.Train > 0 && (l.First().TestLoss == nil) != (base.First().TestLoss == nil) &&
				max(a.Eval/a.Total, b.Eval/b.Total) > 0.01
		})
}

func (c *Comparison) laneNotes() []Note {
	notes := c.noteOn(nil, "compute-only", "This is compute only: the samples are random, so no data is read and there is no accuracy.",
		func(l Lane) bool {
			data := l.First().Data
			return (data.ComputeOnly || data.Source == "synthetic") && l.Unit() != result.GeneratedTokens
		})
	notes = c.noteOn(notes, "generated-data", "The data is generated, so its accuracy says nothing of real data.",
		func(l Lane) bool { return l.First().Data.Generated })
	if len(c.Lanes) == 1 {
		return notes
	}
	notes = c.noteOn(notes, "watched", "The times, energy and costs of watched programs compare only if each did the same job.",
		func(l Lane) bool { return l.First().Watched() })
	notes = c.standingNotes(notes)
	if signs := c.Currencies(); len(signs) > 1 {
		notes = append(notes, Note{"different-currencies", "The prices are in different currencies (" + some(signs) +
			"), so no lane is the cheapest. Give them in one, with --price NAME=PER_HOUR and --currency."})
	}
	if c.Cheapest != nil {
		notes = c.noteOn(notes, "no-price", "No price, so it cannot be the cheapest. Give one with --price NAME=PER_HOUR, to run or to compare.",
			func(l Lane) bool { return l.Stands(RankedBySpeed) && l.First().Cost == nil })
	}
	return c.noteOn(notes, "few-repeats", "Too few repeats to test a difference against the noise. Use --repeat 5.",
		func(l Lane) bool { return l.Stands(RankedBySpeed) && len(l.Runs) > 1 && len(l.Runs) < testableRepeats })
}
