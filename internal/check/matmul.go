package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// The methods of a product's item.
const libraryMethod, loopMethod, builtinMethod = "cuBLASLt", "register loop", "built-in kernel"

const slowCard = "See whether power-limit, sustained or tenants explains it. If none does, try another machine of this kind."

// errSlowLibrary ends a check with no verdict. cuBLASLt may be read from a slow disk, or be compiled for a card
// that is newer than it, which cannot be told from a GPU that hangs.
var errSlowLibrary = errors.New("cuBLASLt did not answer, so it is slow to start or a GPU hangs; check again, and return the machine if this happens twice")

// measured is a probe's outcome.
type measured struct {
	engine.Measurement
	err error
}

func outcome(m engine.Measurement, err error) measured { return measured{m, err} }

func (m measured) failed() bool { return m.err != nil && ofError(m.err).Status == result.Fail }

// shortestWatch is long enough for a reading to be taken while a probe runs.
const shortestWatch = 150 * time.Millisecond

// matmul returns the stage of fp32, tf32 or half.
func (c *checker) matmul(kind string) func(context.Context, time.Duration) {
	return func(ctx context.Context, budget time.Duration) {
		run := func(g *gpu, probe engine.ProbeKind) measured {
			if g.precision(kind) == "" && g.device.Name != "" {
				return measured{err: unavailable(result.NoSuchPrecision)}
			}
			return outcome(measure(ctx, engine.Probe{Kind: probe, Precision: g.precision(kind), Budget: max(budget/2, shortestWatch)}, g))
		}
		samples := during(c.monitor.Sample, func() { c.onEach(func(g *gpu) { g.loop = run(g, engine.MultiplyLoop) }) })
		c.onEach(func(g *gpu) {
			clock := medianOf(g.readings(samples[len(samples)/2:]), func(r monitor.GPU) *float64 { return r.SMClockMegahertz })
			library := run(g, engine.LibraryProduct)
			if errors.Is(library.err, errHung) {
				c.giveUp(errSlowLibrary)
				library.err = context.Canceled
			}
			c.set(g, "matmul-"+kind, g.matmul(g.precision(kind), g.loop, library, clock))
		})
	}
}

// matmul gives cuBLASLt's rate if there is one, since that is what a framework gets. The loop is judged either way.
func (g *gpu) matmul(precision string, loop, library measured, clockMHz *float64) result.Check {
	switch {
	case loop.failed():
		return ofError(loop.err)
	case library.failed() && !errors.Is(library.err, engine.ErrFirstResult):
		return ofError(library.err)
	case loop.err != nil && library.err != nil:
		return ofError(loop.err)
	}
	var reference cards.Reference
	what := fmt.Sprintf("a loop of %s multiplications in registers", precision)
	if clockMHz != nil {
		reference, what = g.card.MultiplyLoop(precision, *clockMHz), fmt.Sprintf("%s at %.0f MHz", what, *clockMHz)
	}
	item := speed(what, engine.Measurement{PerSecond: loop.PerSecond}, tera, reference, slowCard)
	if item.Method = loopMethod; library.err != nil {
		if errors.Is(library.err, engine.ErrFirstResult) {
			item.Status, item.Why, item.Next = result.Warn, sentence("with cuBLASLt, "+library.err.Error()), "Reinstall cuBLAS, and check again."
		}
		return item
	}
	if reference = (cards.Reference{}); precision == g.precision("half") {
		reference = g.card.LibraryProduct()
	}
	product := speed(fmt.Sprintf("cuBLASLt's %s product of side %d", precision, library.Size), library.Measurement, tera, reference, slowCard)
	if product.Method = libraryMethod; loop.err == nil && item.Status == result.Warn && product.Status != result.Warn {
		product.Status, product.Why, product.Next = item.Status, item.Why, item.Next
	}
	return product
}
