package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// load is a GPU's part in the sustained load.
type load struct {
	probe engine.Probe
	measured
	// doubts has the errors of products that were wrong from the start, and gave way to another.
	doubts []error
	// refuted is set if another card of its model got the first of those products right.
	refuted bool
	// shared is set if someone else was on the GPU.
	shared bool
}

func (l load) method() string {
	if l.probe.Kind == engine.LibraryProduct {
		return libraryMethod + ", " + l.probe.Precision
	}
	return builtinMethod + ", " + l.probe.Precision
}

const (
	// A slowdown fails a card if it lasts for this much of the second half of the load.
	failingSlowdownPercent = 25
	// A rate that falls to less than this of its start warns, as does a clock under lowClockShare of its boost, unless the card's own power cap explains it.
	heldRateShare, lowClockShare = 0.85, 0.75
	// A card under this share of its siblings' rate fails.
	siblingShare = 0.9
)

// sustain loads all the GPUs at once. Each first finds its hottest product, and a size that all of its model can take.
func (c *checker) sustain(ctx context.Context, budget time.Duration) {
	end := c.elapsed() + budget
	c.onEach(func(g *gpu) { g.load = g.chooseLoad(ctx) })
	for _, g := range c.gpus {
		g.load.probe.Side, g.load.refuted = g.load.Size, g.refutedBy(c.gpus)
		for _, sibling := range g.siblings(c.gpus) {
			g.load.probe.Side = min(g.load.probe.Side, sibling.load.Size)
		}
		g.load.probe.Budget = max(end-c.elapsed(), leastLoad)
	}
	c.update(func(p *Progress) { p.Loaded = true })
	samples := during(c.monitor.Sample, func() {
		c.onEach(func(g *gpu) {
			if g.load.err == nil {
				g.load.measured = outcome(measure(ctx, g.load.probe, g))
			}
		})
	})
	c.update(func(p *Progress) { p.Loaded = false })
	for _, g := range c.gpus {
		readings := g.readings(samples)
		tenants := g.tenants(readings)
		g.load.shared = tenants.Status == result.Warn
		c.set(g, "tenants", tenants)
		c.set(g, "power-limit", g.powerLimit(readings))
		c.set(g, "sustained", g.sustained(readings))
	}
	if len(c.gpus) > 1 && ctx.Err() == nil {
		slowest, item := spread(c.gpus)
		if slowest != nil {
			item.GPU = &slowest.index
		}
		c.set(nil, "spread", item)
	}
}

// A slowdown needs leastReadings to show in the second half of the load. leastLoad is enough for them, unless the driver or the host is slow.
const leastReadings, leastLoad = 6, time.Second

func (g *gpu) chooseLoad(ctx context.Context) (l load) {
	best := cmp.Or(g.precision("half"), "fp32")
	for _, l.probe = range slices.CompactFunc([]engine.Probe{
		{Kind: engine.LibraryProduct, Precision: best}, {Kind: engine.BuiltinProduct, Precision: best}, {Kind: engine.BuiltinProduct, Precision: "fp32"},
	}, func(a, b engine.Probe) bool { return a.Kind == b.Kind && a.Precision == b.Precision }) {
		l.measured = outcome(measure(ctx, l.probe, g))
		if errors.Is(l.err, engine.ErrFirstResult) {
			l.doubts = append(l.doubts, l.err)
		} else if !errors.Is(l.err, engine.ErrUnavailable) {
			break
		}
	}
	return l
}

// refutedBy says whether the card is to blame for a product that was wrong from the start, since the same code works on its like.
func (g *gpu) refutedBy(all []*gpu) bool {
	return len(g.load.doubts) > 0 && slices.ContainsFunc(all, func(other *gpu) bool {
		return other.card == g.card && other.load.err == nil && len(other.load.doubts) == 0 && other.load.method() != g.load.method()
	})
}

// siblings returns the other GPUs of its model that carry the same load.
func (g *gpu) siblings(all []*gpu) []*gpu {
	return slices.DeleteFunc(slices.Clone(all), func(other *gpu) bool {
		return other == g || other.card != g.card || other.load.err != nil || other.load.method() != g.load.method()
	})
}

func (g *gpu) sustained(readings []monitor.GPU) result.Check {
	l := g.load
	if lost := slices.IndexFunc(readings, func(r monitor.GPU) bool { return r.Lost }); lost >= 0 {
		return ofError(errors.New("it was lost under load: " + *readings[lost].Error))
	}
	switch {
	case l.err != nil:
		return ofError(l.err)
	case l.refuted || len(l.doubts) > 1: // one kernel alone may itself be wrong
		return ofError(l.doubts[0])
	}
	late := summarize(readings[len(readings)/2:])
	item := result.Check{
		Value: new(l.LastPerSecond / tera), Expected: new(l.FirstPerSecond / tera), Basis: "its rate at the start",
		Status: result.OK, Why: "Every product was right" + describeLoad(late) + ".", Method: l.method(),
	}
	rated := late
	if boost := g.card.BoostMHz(cards.Peak(g.device.Peaks["fp32"])); boost > 0 && !(number.Value(late.MaxClockMegahertz) < boost) {
		rated.MaxClockMegahertz = &boost
	}
	// A brief slowdown must not hide a lasting one.
	lasting := rated
	lasting.Throttles = slices.DeleteFunc(slices.Clone(late.Throttles), func(t result.Throttle) bool {
		return t.Reason == "power-cap" || t.TimePercent < failingSlowdownPercent || t.MeanClockMegahertz == nil
	})
	held, lasted := verdict.Slowdown(lasting)
	slowed := lasted
	if !lasted {
		held, slowed = verdict.Slowdown(rated)
	}
	capped := slices.ContainsFunc(late.Throttles, func(t result.Throttle) bool { return t.Reason == "power-cap" })
	clockShare := number.Value(late.MeanClockMegahertz) / number.Value(rated.MaxClockMegahertz)
	switch {
	case slowed:
		cause, cure := verdict.SlowdownCause(held.Reason)
		item.Status, item.Why, item.Next = result.Warn, fmt.Sprintf("%s held its clock down %s of the time%s.", cause, text.Percentage(held.TimePercent), describeLoad(late)), cure
		if lasted && !g.card.Laptop() {
			item.Status = result.Fail
		}
	case g.watched && len(readings) < leastReadings:
		return unfinished
	case len(l.doubts) > 0:
		item.Status, item.Why, item.Next = result.Warn, sentence("another kernel carried the load, since "+l.doubts[0].Error()), "Run `gpubench-tui selftest`."
	case !capped && l.LastPerSecond < heldRateShare*l.FirstPerSecond:
		item.Status, item.Next = result.Warn, "Check again with `--duration 5m`, and see whether it goes on falling."
		item.Why = fmt.Sprintf("Its rate fell by %s%s.", text.Percent(1-l.LastPerSecond/l.FirstPerSecond, 0), describeLoad(late))
	case !capped && clockShare < lowClockShare && late.Throttles != nil:
		item.Status, item.Why = result.Warn, "Its clock stayed low for no reason that it gives"+describeLoad(late)+"."
		item.Next = "Its clocks may be locked. Ask the provider to reset them."
	case late.MeanClockMegahertz == nil || late.Throttles == nil:
		item.Status, item.Why = result.Measured, "Every product was right, but the GPU does not say whether heat slows it."
	}
	return item
}

// summarize returns the readings under load as a run's record has them. Throttles is nil if the GPU gives no reasons.
func summarize(readings []monitor.GPU) (gpu result.GPU) {
	clock := func(r monitor.GPU) *float64 { return r.SMClockMegahertz }
	gpu.MeanClockMegahertz, gpu.MeanPowerWatts = medianOf(readings, clock), medianOf(readings, func(r monitor.GPU) *float64 { return r.PowerWatts })
	var reasons []string
	for _, r := range readings {
		gpu.MaxClockMegahertz, gpu.PowerLimitWatts, gpu.DefaultPowerLimitWatts = r.MaxSMClockMegahertz, r.PowerLimitWatts, r.DefaultPowerLimitWatts
		if r.TemperatureCelsius != nil && !(number.Value(gpu.PeakTemperatureCelsius) > *r.TemperatureCelsius) {
			gpu.PeakTemperatureCelsius = r.TemperatureCelsius
		}
		if reasons = append(reasons, r.ThrottleReasons...); r.ThrottleReasons != nil {
			gpu.Throttles = []result.Throttle{}
		}
	}
	for _, reason := range slices.Compact(slices.Sorted(slices.Values(reasons))) {
		held := slices.DeleteFunc(slices.Clone(readings), func(r monitor.GPU) bool { return !slices.Contains(r.ThrottleReasons, reason) })
		gpu.Throttles = append(gpu.Throttles, result.Throttle{
			Reason: reason, Samples: len(held), TimePercent: 100 * float64(len(held)) / float64(len(readings)), MeanClockMegahertz: medianOf(held, clock),
		})
	}
	return gpu
}

// describeLoad ends a sentence with the readings that there are.
func describeLoad(gpu result.GPU) string {
	var parts []string
	if gpu.MeanClockMegahertz != nil && gpu.MaxClockMegahertz != nil {
		parts = append(parts, fmt.Sprintf("%.0f of %.0f MHz", *gpu.MeanClockMegahertz, *gpu.MaxClockMegahertz))
	}
	if gpu.MeanPowerWatts != nil {
		parts = append(parts, fmt.Sprintf("%.0f W", *gpu.MeanPowerWatts))
	}
	if gpu.PeakTemperatureCelsius != nil {
		parts = append(parts, fmt.Sprintf("up to %.0f C", *gpu.PeakTemperatureCelsius))
	}
	if parts == nil {
		return ""
	}
	return "; it ended at " + strings.Join(parts, ", ")
}

// spread holds each GPU's rate at the end of the load against the median of its siblings'. It returns the slowest, if that is marked.
func spread(all []*gpu) (*gpu, result.Check) {
	shares := map[*gpu]float64{}
	for _, g := range all {
		var rates []float64
		for _, sibling := range g.siblings(all) {
			rates = append(rates, sibling.load.LastPerSecond)
		}
		if slices.Sort(rates); len(rates) > 0 && g.load.err == nil {
			shares[g] = g.load.LastPerSecond / rates[len(rates)/2]
		}
	}
	ranked := slices.SortedFunc(maps.Keys(shares), func(a, b *gpu) int { return cmp.Or(cmp.Compare(shares[a], shares[b]), a.index-b.index) })
	if len(ranked) == 0 {
		return nil, skipped("no two GPUs of one model carried the load")
	}
	item := result.Check{
		Value: new(100 * shares[ranked[0]]), Expected: new(100.0), Basis: "its siblings: the median of the others of its model",
		Status: result.OK, Why: fmt.Sprintf("The slowest was GPU %d.", ranked[0].index),
	}
	slow := slices.DeleteFunc(ranked, func(g *gpu) bool { return shares[g] > siblingShare })
	if len(slow) == 0 {
		return nil, item
	}
	// A tenant slows a healthy card, and so does a board that is built for less power than the others.
	weaker := func(g *gpu) bool { return shares[g] > siblingShare*g.powerShare(all) }
	slowest := slow[max(slices.IndexFunc(slow, func(g *gpu) bool { return !g.load.shared && !weaker(g) }), 0)]
	item.Value, item.Status, item.Next = new(100*shares[slowest]), result.Fail, "Return the machine, with this report: its GPUs train together at the slowest one's pace."
	item.Why = fmt.Sprintf("Under the same load it was %s slower than the others of its model.", text.Percent(1-shares[slowest], 0))
	if len(slow) > 1 {
		item.Why += fmt.Sprintf(" %d GPUs in all were at least %s slower.", len(slow), text.Percent(1-siblingShare, 0))
	}
	if slowest.load.shared {
		item.Status, item.Next = result.Warn, verdict.EvictTenant
	} else if weaker(slowest) {
		item.Status, item.Next = result.Warn, "Its board has a lower default power limit than theirs. The GPUs train together at its pace."
	}
	return slowest, item
}

// powerShare is the card's default power limit over the median of its siblings', or NaN if that is not known.
func (g *gpu) powerShare(all []*gpu) float64 {
	var others []monitor.GPU
	for _, sibling := range g.siblings(all) {
		others = append(others, sibling.before)
	}
	usual := medianOf(others, func(r monitor.GPU) *float64 { return r.DefaultPowerLimitWatts })
	return min(number.Value(g.before.DefaultPowerLimitWatts)/number.Value(usual), 1)
}
