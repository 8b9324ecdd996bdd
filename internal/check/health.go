package check

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// The marks of a link and of memory, from DCGM's diagnostics and Azure's health checks.
const (
	leastPowerShare     = 0.9
	leastLinkGeneration = 3
	mostReplays         = 80

	mostRemappedRows                   = 512
	mostRetiredPages, manyRetiredPages = 63, 15
	mostCorrectedSRAM, mostCorrected   = 10_000, 20_000_000
)

// hardwareXids are the driver's reports of a faulty GPU. The others may come of any program's own mistakes.
var hardwareXids = []int{48, 56, 57, 58, 62, 63, 64, 65, 68, 69, 73, 74, 79, 80, 81, 92, 119, 120}

// judgeHealth enters the items that count faults over the whole check.
func (c *checker) judgeHealth(g *gpu, last monitor.Health) {
	if item := ecc(last); item.Status != result.Skipped {
		c.set(g, "ecc", item)
	}
	if g.link.Lanes > 0 {
		c.set(g, "pcie-link", g.pcieLink(last))
	}
}

// powerLimit goes by the readings under load, or else by the one from before.
func (g *gpu) powerLimit(loaded []monitor.GPU) result.Check {
	limit := cmp.Or(medianOf(loaded, func(r monitor.GPU) *float64 { return r.PowerLimitWatts }), g.before.PowerLimitWatts)
	usual := g.before.DefaultPowerLimitWatts
	switch {
	case limit == nil:
		return skipped("the GPU does not give its power limit")
	case usual == nil:
		return result.Check{Value: limit, Status: result.Measured, Why: "The GPU does not give its default limit."}
	}
	item := result.Check{Value: limit, Expected: usual, Basis: "the card's default", Status: result.OK}
	if *limit < leastPowerShare**usual {
		item.Status, item.Why = result.Fail, fmt.Sprintf("Its power is capped at %.0f W, and its default is %.0f W.", *limit, *usual)
		item.Next = "Ask the provider to lift the cap, which takes root and `nvidia-smi --power-limit`, or return the machine."
		if g.card.Laptop() { // which moves its limit by itself
			item.Status, item.Next = result.Warn, "Plug the laptop in, and choose its fastest power profile."
		}
	}
	return item
}

// pcieLink judges the best link that was seen during a copy. NVML's maximum is already cut down by the host, so a listed card's own counts.
func (g *gpu) pcieLink(last monitor.Health) result.Check {
	link, own, basis := g.link, monitor.Link{Generation: g.card.LinkGeneration(), Lanes: cards.CardLanes}, "the card's own link"
	listed := own.Generation > 0
	if !listed {
		own, basis = g.health.MaxLink, "what its host allows"
	}
	switch {
	case link.Lanes == 0:
		return skipped("the link could not be read during a copy")
	case g.bypassesPCIe():
		return skipped("its copies are faster than its PCIe link, so they take another way")
	}
	spell := func(l monitor.Link) string { return fmt.Sprintf("PCIe %d x%d", l.Generation, l.Lanes) }
	item := result.Check{
		Value: new(float64(link.Lanes)), Expected: number.Of(result.Stated(own.Lanes)), Basis: basis + ": " + spell(own),
		Status: result.OK, Why: fmt.Sprintf("During a copy it was %s.", spell(link)),
	}
	replays := number.Value(last.Replays) - number.Value(g.health.Replays)
	crippled := 4*link.Lanes <= own.Lanes || link.Generation > 0 && link.Generation < leastLinkGeneration && own.Generation >= leastLinkGeneration
	below := fmt.Sprintf("During a copy its link was %s, and it is made for %s.", spell(link), spell(own))
	const slowsLoading = "It slows only the loading of batches and the sums across GPUs."
	switch {
	case replays > mostReplays:
		item.Status, item.Why, item.Next = result.Fail, fmt.Sprintf("Its link had to send %.0f packets again during the check.", replays), giveItBack
		if g.card.Laptop() {
			item.Status, item.Next = result.Warn, "Plug the laptop in, and check again."
		}
	case crippled && !g.card.Laptop():
		item.Status, item.Why, item.Next = result.Fail, below, "It is on a riser or a slow slot, or badly seated. "+giveItBack
	case link.Lanes < own.Lanes || link.Generation > 0 && link.Generation < own.Generation:
		item.Status, item.Why, item.Next = result.Warn, below, slowsLoading+" Keep it if your job moves little data."
	case !listed && link.Lanes <= cards.CardLanes/4:
		item.Status, item.Why, item.Next = result.Warn, fmt.Sprintf("During a copy its link was only %s.", spell(link)), slowsLoading+" Look up how many lanes this card has."
	case own.Lanes == 0:
		item.Status = result.Measured
	}
	return item
}

// ecc judges the counts of memory errors and repairs, and the driver's reports during the check.
func ecc(h monitor.Health) result.Check {
	item := result.Check{Value: number.Of(number.Value(h.UncorrectedErrors)), Status: result.Fail, Next: giveItBack}
	if item.Value != nil {
		item.Expected, item.Basis = new(0.0), "a healthy card"
	}
	xid := slices.IndexFunc(h.Xids, func(xid int) bool { return slices.Contains(hardwareXids, xid) })
	switch {
	case h.RepairFailed:
		item.Why = "A row of its memory is bad, and no spare one is left."
	case h.RepairPending:
		item.Why, item.Next = "A bad part of its memory is still in use: its remapping is pending.", "It needs a reset, which only the provider can do. "+giveItBack
	case xid >= 0:
		item.Why = fmt.Sprintf("During the check the driver reported Xid %d, a fault of the GPU.", h.Xids[xid])
	case number.Value(h.UncorrectedErrors) > 0:
		item.Why = fmt.Sprintf("Its memory has had %s since the driver was loaded.", text.Plural(*h.UncorrectedErrors, "uncorrectable error"))
	case number.Value(h.RemappedRows) > mostRemappedRows:
		item.Why = fmt.Sprintf("%d rows of its memory have been remapped, and the limit is %d.", *h.RemappedRows, mostRemappedRows)
	case number.Value(h.RetiredPages) >= mostRetiredPages:
		item.Why = fmt.Sprintf("%d pages of its memory have been retired, and the limit is %d.", *h.RetiredPages, mostRetiredPages)
	case number.Value(h.CorrectedSRAMErrors) > mostCorrectedSRAM || number.Value(h.CorrectedErrors) > mostCorrected:
		item.Why = "Its memory has had more corrected errors than a healthy card's."
	case number.Value(h.RetiredPages) >= manyRetiredPages:
		item.Status, item.Why, item.Next = result.Warn, fmt.Sprintf("%d pages of its memory have been retired.", *h.RetiredPages), "Save checkpoints often."
	case item.Value == nil:
		return skipped("the GPU gives no counts of ECC errors: it has no ECC, or that is off")
	default:
		repairs, xids := "No repair is pending.", "It reported no fault during the check."
		if h.RemappedRows == nil && h.RetiredPages == nil {
			repairs = "Its repairs cannot be read."
		}
		if h.Xids == nil {
			xids = "Its Xid events cannot be read."
		}
		item.Status, item.Why, item.Next = result.OK, "It has no uncorrectable error. "+repairs+" "+xids, ""
	}
	return item
}

// strangers lists the processes that compute on a GPU, but for this one where its id is known, and for those that draw.
func strangers(reading monitor.GPU) []monitor.GPUProcess {
	return slices.DeleteFunc(slices.Clone(reading.Processes), func(p monitor.GPUProcess) bool {
		return p.PID == os.Getpid() || slices.ContainsFunc(reading.GraphicsProcesses, func(q monitor.GPUProcess) bool { return q.PID == p.PID })
	})
}

// tenants goes by the reading from before the check, and by those under load, if any.
func (g *gpu) tenants(loaded []monitor.GPU) result.Check {
	before, others := g.before, strangers(g.before)
	if before.Processes == nil && before.UtilizationPercent == nil {
		return skipped("the GPU gives neither its processes nor its utilization")
	}
	var bytes float64
	for _, process := range others {
		bytes += number.Value(process.MemoryBytes)
	}
	// A container may list none of the host's processes, but their memory shows.
	if len(before.Processes)+len(before.GraphicsProcesses) == 0 && !g.health.MIG {
		bytes = number.Value(before.MemoryUsedBytes)
	}
	// In a container this process may be listed under the host's id for it, and so be one of those that came.
	joined := medianOf(loaded, func(r monitor.GPU) *float64 {
		if slices.ContainsFunc(r.Processes, func(p monitor.GPUProcess) bool { return p.PID == os.Getpid() }) {
			return new(float64(len(strangers(r)) - len(others)))
		}
		return new(float64(len(strangers(r)) - len(others) - 1))
	})
	why, _ := verdict.Tenant(result.GPU{
		UtilizationBeforePercent: before.UtilizationPercent, MemoryBeforeBytes: before.MemoryUsedBytes,
		GraphicsProcessesBefore: new(int64(len(before.GraphicsProcesses))), MeanOtherProcesses: new(float64(len(others))),
		MeanJoinedProcesses: joined, MeanOtherMemoryPercent: number.Of(100 * bytes / number.Value(before.MemoryTotalBytes)),
	})
	item := result.Check{Status: result.OK, Why: "Nobody else was computing on it."}
	if before.Processes != nil {
		item.Value, item.Expected, item.Basis = new(float64(len(others))+max(*cmp.Or(joined, new(0.0)), 0)), new(0.0), "a GPU of your own"
	}
	if why != "" {
		if number.Value(item.Value) == 0 { // they are not listed
			item.Value, item.Expected = nil, nil
		}
		item.Status, item.Why, item.Next = result.Warn, "Someone else is on it: "+why+". Its figures are doubtful.", verdict.EvictTenant
	}
	return item
}
