package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// hostCopies takes one GPU at a time, since several may share a link. An idle GPU slows its link, so that is read meanwhile.
func (c *checker) hostCopies(ctx context.Context, budget time.Duration) {
	for _, g := range c.gpus {
		var up, down measured
		each := budget / time.Duration(2*len(c.gpus))
		readings := during(c.monitor.Health, func() {
			up = outcome(measure(ctx, engine.Probe{Kind: engine.Upload, Budget: max(each, shortestWatch)}, g))
			down = outcome(measure(ctx, engine.Probe{Kind: engine.Download, Budget: each}, g))
		})
		for _, health := range readings {
			if g.watched && up.err == nil && g.index < len(health) {
				link := health[g.index].Link
				g.link = monitor.Link{Generation: max(g.link.Generation, link.Generation), Lanes: max(g.link.Lanes, link.Lanes)}
			}
		}
		g.copiesPerSecond = max(up.PerSecond, down.PerSecond)
		c.set(g, "upload", g.hostCopy(up))
		c.set(g, "download", g.hostCopy(down))
		switch {
		case ctx.Err() != nil:
		case g.watched && up.err == nil && len(readings) == 0:
			c.set(g, "pcie-link", unfinished)
		default:
			c.set(g, "pcie-link", g.pcieLink(g.health))
		}
	}
}

func (g *gpu) hostCopy(m measured) result.Check {
	if m.err != nil {
		return ofError(m.err)
	}
	reference, _ := cards.LinkRate(g.link.Generation, g.link.Lanes)
	if g.bypassesPCIe() {
		reference = cards.Reference{}
	}
	return speed(fmt.Sprintf("the driver's copies of %s of pinned memory", text.Bytes(float64(m.Size))), m.Measurement, giga, reference,
		"Try again under `numactl --cpunodebind` with the GPU's own node, which `nvidia-smi topo -m` shows.")
}

// bypassesPCIe holds where copies were faster than the link could carry, as over a GH200's own link to its CPU,
// or where a virtual machine makes the link up.
func (g *gpu) bypassesPCIe() bool {
	_, nominal := cards.LinkRate(g.link.Generation, g.link.Lanes)
	return nominal > 0 && g.copiesPerSecond > 1.1*nominal
}

func (c *checker) peerCopies(ctx context.Context, budget time.Duration) {
	working := c.working()
	for _, g := range c.gpus {
		place := slices.Index(working, g)
		if place < 0 || len(working) < 2 {
			c.set(g, "peer-copy", skipped("it needs two GPUs that CUDA can use"))
			continue
		}
		to := working[(place+1)%len(working)]
		m, err := measure(ctx, engine.Probe{Kind: engine.PeerCopy, Budget: budget / time.Duration(len(working))}, g, to)
		route := "through the host's memory"
		if m.Direct {
			route = "directly"
		}
		c.set(g, "peer-copy", linkItem(fmt.Sprintf("the driver's copies to GPU %d went %s", to.index, route), m, err))
	}
}

// allReduce may use the overtime, since NCCL can take many seconds to connect.
func (c *checker) allReduce(ctx context.Context, budget time.Duration) {
	working := c.working()
	if len(working) < 2 {
		c.set(nil, "all-reduce", skipped("it needs two GPUs that CUDA can use"))
		return
	}
	probe := engine.Probe{Kind: engine.AllReduce, Budget: budget}
	for _, g := range working {
		probe.GPUs = append(probe.GPUs, g.device.Name)
	}
	within := c.Duration + overtime - leaveTime - time.Second - c.elapsed()
	m, err := abandoning(ctx, within, func(ctx context.Context) (engine.Measurement, error) { return engine.Measure(ctx, probe) })
	item := linkItem(fmt.Sprintf("NCCL's bus bandwidth over %d GPUs, for sums of %s", len(working), text.Bytes(float64(m.Size))), m, err)
	if errors.Is(err, errHung) || errors.Is(err, context.DeadlineExceeded) { // a slow start cannot be told from a hang
		item = unfinished
		item.Next += " If that does not help, the GPUs' link may be broken: try with `NCCL_P2P_DISABLE=1`."
	}
	c.set(nil, "all-reduce", item)
}

// linkItem has no reference, since the rate depends on how the GPUs are joined.
func linkItem(what string, m engine.Measurement, err error) result.Check {
	if err == nil {
		return result.Check{Value: number.Of(m.PerSecond / giga), Size: m.Size, Status: result.Measured, Why: sentence(what)}
	}
	item := ofError(err)
	if item.Status == result.Fail {
		item.Next = "The GPUs' direct link is broken, as by an IOMMU. Return the machine, or train with `NCCL_P2P_DISABLE=1`."
	}
	return item
}

func (c *checker) working() []*gpu {
	return slices.DeleteFunc(slices.Clone(c.gpus), func(g *gpu) bool { return !g.works })
}
