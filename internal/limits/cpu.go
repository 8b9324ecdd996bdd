package limits

import (
	"runtime"
	"strings"
	"time"

	"gpubench-tui/internal/platform"
)

// CPU is this process's share of the processors.
type CPU struct {
	// Allowed lists the cores in the affinity mask, by the kernel's numbers.
	Allowed []int
	// Cores is len(Allowed), or the quota if that is less.
	Cores float64
	// QuotaSpent is the CPU time used so far by everything under the quota. It
	// is nil if no quota sets Cores, or the kernel keeps no such account.
	QuotaSpent *time.Duration
	// QuotaThrottled is how long the quota has held work back, summed over the cores. It is nil likewise.
	QuotaThrottled *time.Duration
}

func affinity() []int {
	cores := platform.Affinity()
	if cores == nil {
		for core := range runtime.NumCPU() {
			cores = append(cores, core)
		}
	}
	return cores
}

func (s system) readCPU(allowed []int) CPU {
	cpu := CPU{Allowed: allowed, Cores: float64(len(allowed))}
	for level, g := range s.cpu {
		// Of equal quotas the outer one runs out first, as siblings share it.
		if quota, ok := g.quotaCores(); ok && quota < float64(len(allowed)) && quota <= cpu.Cores {
			statistics := g.statistics("cpu.stat")
			cpu.Cores, cpu.QuotaSpent, cpu.QuotaThrottled = quota, s.spent(level, statistics), throttled(statistics)
		}
	}
	return cpu
}

func (g group) quotaCores() (float64, bool) {
	quotaText, periodText, isV2 := strings.Cut(g.text("cpu.max"), " ")
	if !isV2 {
		quotaText, periodText = g.text("cpu.cfs_quota_us"), g.text("cpu.cfs_period_us")
	}
	quota, _ := parseNumber(quotaText)
	period, _ := parseNumber(periodText)
	return float64(quota) / float64(period), quota > 0 && period > 0
}

func throttled(statistics map[string]uint64) *time.Duration {
	if microseconds, ok := statistics["throttled_usec"]; ok {
		return new(time.Duration(microseconds) * time.Microsecond)
	}
	if nanoseconds, ok := statistics["throttled_time"]; ok { // version 1
		return new(time.Duration(nanoseconds))
	}
	return nil
}

// spent returns the CPU time used by the group s.cpu[level], whose cpu.stat is given.
func (s system) spent(level int, statistics map[string]uint64) *time.Duration {
	if microseconds, ok := statistics["usage_usec"]; ok {
		return new(time.Duration(microseconds) * time.Microsecond)
	}
	// Version 1 counts in another controller, which may be mounted apart.
	if len(s.cpuacct) == len(s.cpu) {
		if nanoseconds, ok := s.cpuacct[level].number("cpuacct.usage"); ok {
			return new(time.Duration(nanoseconds))
		}
	}
	return nil
}
