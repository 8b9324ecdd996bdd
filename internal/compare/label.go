package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Separator joins the parts of a label.
const Separator = " · "

// A facet spells one thing that lanes can differ in. It is empty where a record does not say.
type facet func(*result.Run) string

func machineName(run *result.Run) string { return run.Name }
func presetName(run *result.Run) string  { return run.Config.Preset }
func modeName(run *result.Run) string    { return run.Config.Mode }
func parameters(run *result.Run) string  { return counted(run.Config.Parameters, "parameter") }
func deviceName(run *result.Run) string  { return run.Config.Device }

func promptLength(run *result.Run) string { return counted(run.Config.PromptTokens, "prompt token") }
func newTokens(run *result.Run) string    { return counted(run.Config.NewTokens, "new token") }

func contextLength(run *result.Run) string {
	if run.Unit() != result.Tokens {
		return ""
	}
	return named("context", run.Config.TokensPerSample)
}

// Temperature spells that of a run's generation. It is empty for any other run.
func Temperature(run *result.Run) string {
	if run.Config.Temperature == nil {
		return ""
	}
	return fmt.Sprint("temperature ", *run.Config.Temperature)
}

// augmentation is no facet of tokens, which have none.
func augmentation(run *result.Run) string {
	if run.Unit() != result.Samples {
		return ""
	}
	return named("augment", run.Config.Augment)
}

// pipeline is unknown for a run that ended before its auto was resolved.
func pipeline(run *result.Run) string {
	if run.Config.Pipeline == "auto" && run.Measured() {
		return ""
	}
	return named("pipeline", run.Config.Pipeline)
}

// settings are in the order that they are tried as labels, so that one that follows from another is left out.
var settings = settingsWith(pipeline)

func settingsWith(pipeline facet) []facet {
	return append([]facet{presetName, modeName}, options(pipeline)...)
}

func options(pipeline facet) []facet {
	return []facet{
		func(run *result.Run) string { return named("data", run.Data.Source) },
		augmentation,
		func(run *result.Run) string { return named("batch", run.Config.Batch) },
		contextLength, promptLength, newTokens, Temperature,
		func(run *result.Run) string {
			if run.Config.Device != "cpu" {
				return ""
			}
			return counted(run.Config.Threads, "thread")
		},
		pipeline,
		func(run *result.Run) string { return counted(run.Config.Workers, "worker") },
		func(run *result.Run) string { return run.Config.Precision },
		func(run *result.Run) string { return named("kernels", run.Config.Kernels) },
	}
}

// lastResorts tell apart lanes whose jobs are the same.
var lastResorts = []facet{
	(*result.Run).DeviceModel,
	func(run *result.Run) string { return named("seed", run.Config.Seed) },
	func(run *result.Run) string { return named("version", run.Version) },
	func(run *result.Run) string {
		return named("driver", *cmp.Or(run.Machine.DriverVersion, new(string)))
	},
}

func named[T comparable](name string, value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(name, " ", value)
}

func counted(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return text.Plural(n, noun)
}

func stated(parts ...string) []string {
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func spell(run *result.Run, facets []facet) string {
	parts := make([]string, len(facets))
	for i, f := range facets {
		parts[i] = f(run)
	}
	return strings.Join(stated(parts...), Separator)
}

func distinct(lanes []Lane, facets ...facet) int {
	seen := map[string]bool{}
	for _, lane := range lanes {
		seen[spell(lane.First(), facets)] = true
	}
	return len(seen)
}

// telling returns the candidates that each tell more lanes apart than the given facets and the earlier candidates do.
// That one lane states a facet and another does not, as when it failed early, is no difference.
func telling(lanes []Lane, given, candidates []facet) []facet {
	facets := slices.Clone(given)
	for _, f := range candidates {
		if with := append(slices.Clip(facets), f); varies(lanes, f) && distinct(lanes, with...) > distinct(lanes, facets...) {
			facets = with
		}
	}
	return facets[len(given):]
}

func varies(lanes []Lane, f facet) bool {
	return distinct(slices.DeleteFunc(slices.Clone(lanes), func(l Lane) bool { return f(l.First()) == "" }), f) > 1
}

func (c *Comparison) label() {
	facets := telling(c.Lanes, nil, []facet{machineName, deviceName})
	presets := telling(c.Lanes, nil, []facet{presetName, modeName}) // a different model or mode is always named
	facets = append(facets, presets...)
	facets = append(facets, telling(c.Lanes, facets, slices.Concat(settings, lastResorts))...)
	uses := map[string]int{}
	for i := range c.Lanes {
		lane := &c.Lanes[i]
		lane.Label = spell(lane.First(), facets)
		uses[lane.Label+string(lane.Outcome)]++
	}
	for i := range c.Lanes {
		lane, run := &c.Lanes[i], c.Lanes[i].First()
		if uses[lane.Label+string(lane.Outcome)] > 1 {
			lane.Label = strings.Join(stated(lane.Label, run.ID), Separator)
		}
		lane.Label = cmp.Or(lane.Label, spell(run, []facet{machineName, deviceName}), run.Config.Preset, run.ID, "unnamed")
	}
}

// shared spells the facets in which no lane differs.
func (c *Comparison) shared(facets ...facet) []string {
	var values []string
	for _, f := range facets {
		if distinct(c.Lanes, f) == 1 {
			values = append(values, f(c.Lanes[0].First()))
		}
	}
	return stated(values...)
}
