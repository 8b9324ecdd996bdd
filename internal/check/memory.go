package check

import (
	"context"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Beside a tenant, less of the free memory is taken, so that its next allocation does not fail.
const testedShare, testedShareBesideTenant = 0.9, 0.55

// mostOfDatasheet leaves room for a board whose memory is overclocked.
const mostOfDatasheet = 1.2

func (c *checker) memory(ctx context.Context, budget time.Duration) {
	c.onEach(func(g *gpu) {
		share := testedShare
		if g.tenants(nil).Status == result.Warn {
			share = testedShareBesideTenant
		}
		c.set(g, "memory-bandwidth", g.bandwidth(outcome(measure(ctx, engine.Probe{Kind: engine.MemoryBandwidth, Budget: budget / 6}, g))))
		c.set(g, "memory-integrity", integrity(outcome(measure(ctx, engine.Probe{Kind: engine.MemoryIntegrity, MemoryShare: share, Budget: budget}, g))))
	})
}

func (g *gpu) bandwidth(m measured) result.Check {
	if m.err != nil {
		return ofError(m.err)
	}
	reference := g.card.Bandwidth(g.device.MemoryBytesPerSecond)
	if g.health.MIG || g.card.Sliced() { // an instance's share of the bandwidth is not known
		reference = cards.Reference{}
	}
	if reference.Value > 0 && m.PerSecond > mostOfDatasheet*reference.Value {
		return skipped("copies of " + text.Bytes(float64(m.Size)) + " were faster than its memory can be, so they stayed in its cache")
	}
	return speed("the driver's copies of "+text.Bytes(float64(m.Size)), m.Measurement, giga, reference, slowCard)
}

// integrity passes only a test of most of the free memory.
func integrity(m measured) result.Check {
	if m.err != nil {
		return ofError(m.err)
	}
	item := result.Check{
		Value: new(float64(m.Size)), Expected: new(float64(m.FreeBytes)), Basis: "its free memory", Status: result.OK,
		Why: "It kept two patterns, each the inverse of the other.",
	}
	if 2*m.Size < m.FreeBytes {
		item.Status, item.Why, item.Next = result.Measured, "No error was found, but there was time for only a part of it.", "Give the check a longer `--duration`."
	}
	return item
}
