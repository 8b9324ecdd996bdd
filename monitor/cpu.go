package monitor

import (
	"math"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"gpubench-tui/internal/limits"
)

// The kernel counts in ticks of 10 ms and grants a quota every 100 ms, so a
// shorter window would give noise.
const shortestCPUWindow = 100 * time.Millisecond

// cpuCounters holds the kernel's running totals at one moment.
type cpuCounters struct {
	time  time.Time
	share limits.CPU
	cores map[string]cpu.TimesStat
}

func readCPUCounters() cpuCounters {
	counters := cpuCounters{time: time.Now(), share: limits.ReadCPU(), cores: map[string]cpu.TimesStat{}}
	cores, _ := cpu.Times(true) // Without them the percents are nil.
	for _, core := range cores {
		counters.cores[core.CPU] = core
	}
	return counters
}

// A cpuMeter turns successive counters into percents.
type cpuMeter struct {
	// start begins the open window; from and to bound the last whole one.
	start, from, to cpuCounters
}

// update returns the load in the last whole window: that of the usable cores
// together, and of each allowed core.
func (m *cpuMeter) update(now cpuCounters) (*float64, []float64) {
	switch {
	case m.start.time.IsZero():
		m.start = now
	case now.time.Sub(m.start.time) >= shortestCPUWindow:
		m.from, m.to, m.start = m.start, now, now
	}
	cores := corePercents(m.from, m.to)
	if m.to.share.Cores < float64(len(m.to.share.Allowed)) {
		return quotaPercent(m.from, m.to), cores
	}
	if len(cores) == 0 {
		return nil, nil
	}
	var sum float64
	for _, percent := range cores {
		sum += percent
	}
	return new(sum / float64(len(cores))), cores
}

// quotaPercent is the share of the quota that was spent. The cores' own load
// would not do: it holds other tenants' work.
func quotaPercent(from, to cpuCounters) *float64 {
	before, after := from.share.QuotaSpent, to.share.QuotaSpent
	if before == nil || after == nil || *after < *before || from.share.Cores != to.share.Cores {
		return nil
	}
	granted := to.time.Sub(from.time).Seconds() * to.share.Cores
	return new(percentOf((*after - *before).Seconds(), granted))
}

// throttledPercent is the share of the CPU time wanted that the quota withheld.
func (m *cpuMeter) throttledPercent() *float64 {
	from, to := m.from.share, m.to.share
	withheld := seconds(to.QuotaThrottled) - seconds(from.QuotaThrottled)
	spent := seconds(to.QuotaSpent) - seconds(from.QuotaSpent)
	return lostPercent(withheld, withheld+spent)
}

// stolenPercent is the share of the allowed cores' busy time that a hypervisor took.
func (m *cpuMeter) stolenPercent() *float64 {
	if corePercents(m.from, m.to) == nil {
		return nil
	}
	var stolen, busy float64
	for _, number := range m.to.share.Allowed {
		before, after := m.from.cores[coreName(number)], m.to.cores[coreName(number)]
		stolen, busy = stolen+after.Steal-before.Steal, busy+busySeconds(after)-busySeconds(before)
	}
	return lostPercent(stolen, busy)
}

// lostPercent is nil if a counter is missing or was reset.
func lostPercent(lost, wanted float64) *float64 {
	switch {
	case lost == 0 && wanted >= 0:
		return new(0.0)
	case lost > 0 && wanted > 0:
		return new(percentOf(lost, wanted))
	}
	return nil
}

func seconds(counter *time.Duration) float64 {
	if counter == nil {
		return math.NaN()
	}
	return counter.Seconds()
}

func coreName(number int) string { return "cpu" + strconv.Itoa(number) }

// corePercents is nil unless every allowed core's counters moved, which in some
// sandboxes they never do.
func corePercents(from, to cpuCounters) []float64 {
	var percents []float64
	for _, number := range to.share.Allowed {
		name := coreName(number)
		before, known := from.cores[name]
		after := to.cores[name]
		busy := busySeconds(after) - busySeconds(before)
		idle := (after.Idle + after.Iowait) - (before.Idle + before.Iowait)
		if !known || busy+idle <= 0 {
			return nil
		}
		percents = append(percents, percentOf(busy, busy+idle))
	}
	return percents
}

// busySeconds counts time stolen by a hypervisor too, since the core had work
// for it. Guests' time is already in User and Nice.
func busySeconds(t cpu.TimesStat) float64 {
	return t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
}

func percentOf(part, whole float64) float64 { return min(max(100*part/whole, 0), 100) }
