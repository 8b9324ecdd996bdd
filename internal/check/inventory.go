package check

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// gpu is one that NVML or CUDA lists, or both.
type gpu struct {
	index int
	// before and health are from the start of the check. They are empty unless it is watched by NVML.
	watched bool
	before  monitor.GPU
	health  monitor.Health
	// device is empty if CUDA does not list it. unlisted is then its item cuda.
	device   engine.Device
	unlisted result.Check
	card     cards.Card

	// works is set from when it has run a kernel rightly until it fails.
	works bool
	// What the stages have found, for later ones.
	loop            measured
	link            monitor.Link
	copiesPerSecond float64
	load            load
}

// inventory joins NVML's list and CUDA's by UUID.
func inventory(before monitor.Sample, health []monitor.Health, devices []engine.Device) (all []*gpu) {
	for i, reading := range before.GPUs {
		g := &gpu{index: reading.Index, watched: true, before: reading, card: cards.Card{Name: reading.Name}}
		if i < len(health) {
			g.health = health[i]
		}
		g.unlisted = whyUnlisted(g, devices[0])
		all = append(all, g)
	}
	for _, device := range devices {
		if device.UUID == "" {
			continue
		}
		i := slices.IndexFunc(all, func(g *gpu) bool { return g.before.UUID == device.UUID && g.device.Name == "" })
		if i < 0 {
			i, all = len(all), append(all, &gpu{index: len(all), before: monitor.GPU{UUID: device.UUID}})
		}
		compute, _ := strconv.Atoi(strings.Replace(device.ComputeCapability, ".", "", 1))
		all[i].device, all[i].card = device, cards.Card{Name: device.Model, Compute: compute, Multiprocessors: device.Multiprocessors}
	}
	return all
}

// whyUnlisted fails a GPU that NVML lists and CUDA does not, unless somebody has chosen that.
func whyUnlisted(g *gpu, first engine.Device) result.Check {
	_, hidden := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	// A batch system lets NVML count the GPUs of other jobs, and not open them.
	denied := g.before.Error != nil && strings.Contains(*g.before.Error, "permission denied")
	switch {
	case g.before.Error != nil && !denied:
		return ofError(errors.New(*g.before.Error))
	case first.Name == "cuda" && !strings.Contains(first.Unusable, "CUDA_VISIBLE_DEVICES"):
		return cudaFailure(errors.New(first.Unusable))
	case denied:
		return skipped("this user may not open it")
	case hidden:
		return skipped("CUDA_VISIBLE_DEVICES hides it")
	case g.health.MIG:
		return skipped("it is cut into MIG instances, and CUDA shows a process only one instance")
	}
	return ofError(errors.New("NVML lists it, but CUDA does not"))
}

// takenError is the driver's, where a GPU may have refused a context.
type takenError interface {
	error
	Taken() bool
}

// cannotRun does not blame a GPU that a tenant holds in exclusive mode.
func (g *gpu) cannotRun(err error) result.Check {
	if refusal, ok := errors.AsType[takenError](err); ok && refusal.Taken() && len(strangers(g.before)) > 0 {
		return ofError(unavailable("another process holds it in exclusive mode; stop that process, and check again"))
	}
	return cudaFailure(err)
}

// cudaFailure keeps an error's own remedy, since CUDA may be broken by the machine's software.
func cudaFailure(err error) result.Check {
	item := ofError(err)
	if _, remedy, found := strings.Cut(err.Error(), "; "); found && item.Status == result.Fail {
		item.Next = sentence(remedy) + " If that is not yours to do, return the machine."
	}
	return item
}

var deviceNames = regexp.MustCompile(`^(|auto|cpu|cuda|cuda:all|cuda:\d+(\+\d+)*)$`)

// Validate refuses what can be seen to be wrong without the machine.
func (r Request) Validate() error {
	if !deviceNames.MatchString(r.Device) {
		return fmt.Errorf("there is no --device %q; use auto for every GPU, cpu for none, or some, as in cuda:1 or cuda:0+1", r.Device)
	}
	if r.Duration != 0 && (r.Duration < ShortestDuration || r.Duration > LongestDuration) {
		return fmt.Errorf("--duration %v is not from 1s to 1h; a minute is enough for most machines", r.Duration)
	}
	_, err := parseExpectation(r.Expect)
	return err
}

// choose returns the GPUs that a value of --device names.
func choose(all []*gpu, device string, devices []engine.Device) ([]*gpu, error) {
	ordinals, isList := strings.CutPrefix(device, "cuda:")
	switch {
	case device == "cpu":
		return nil, nil
	case len(all) == 0 && strings.HasPrefix(device, "cuda"):
		return nil, fmt.Errorf("cannot check %s: %s", device, devices[0].Unusable)
	case !isList || ordinals == "all":
		return all, nil
	}
	var names []string
	for ordinal := range strings.SplitSeq(ordinals, "+") {
		name := "cuda:" + ordinal
		if names = append(names, name); !slices.ContainsFunc(all, func(g *gpu) bool { return g.device.Name == name }) {
			return nil, fmt.Errorf("CUDA lists no %s; leave --device out to check every GPU", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(g *gpu) bool { return !slices.Contains(names, g.device.Name) }), nil
}

// precision returns the card's own for fp32, tf32 or half, or nothing if it has none.
func (g *gpu) precision(kind string) string {
	has := g.device.Precisions
	switch {
	case kind == "half" && len(has) > 1:
		return has[len(has)-1]
	case slices.Contains(has, kind):
		return kind
	}
	return ""
}

// readings returns the GPU's part of each sample.
func (g *gpu) readings(samples []monitor.Sample) (own []monitor.GPU) {
	for _, sample := range samples {
		if g.watched && g.index < len(sample.GPUs) {
			own = append(own, sample.GPUs[g.index])
		}
	}
	return own
}
