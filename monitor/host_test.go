package monitor

import (
	"runtime"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"gpubench-tui/internal/limits"
)

// countersAt describes three cores that are always 100%, 50% and 0% busy.
func countersAt(seconds float64, share limits.CPU) cpuCounters {
	return cpuCounters{
		time:  time.Unix(1, int64(seconds*1e9)),
		share: share,
		cores: map[string]cpu.TimesStat{
			"cpu0":  {User: seconds, Guest: seconds},
			"cpu1":  {System: seconds / 4, Nice: seconds / 4, Idle: seconds / 4, Iowait: seconds / 4},
			"cpu10": {Idle: seconds},
		},
	}
}

func TestCPUPercentIsOfTheUsableCores(t *testing.T) {
	all := []int{0, 1, 10}
	for name, c := range map[string]struct {
		allowed []int
		cores   float64
		spent   *time.Duration
		want    *float64
		each    []float64
	}{
		"whole machine":        {all, 3, nil, new(50.0), []float64{100, 50, 0}},
		"affinity":             {[]int{1, 10}, 2, nil, new(25.0), []float64{50, 0}},
		"quota":                {all, 1.5, new(600 * time.Millisecond), new(20.0), []float64{100, 50, 0}},
		"burst over the quota": {all, 0.5, new(2 * time.Second), new(100.0), []float64{100, 50, 0}},
		"quota not accounted":  {all, 1.5, nil, nil, []float64{100, 50, 0}},
		"core not listed":      {[]int{0, 7}, 2, nil, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var meter cpuMeter
			meter.update(countersAt(0, limits.CPU{Allowed: c.allowed, Cores: c.cores, QuotaSpent: new(time.Duration(0))}))
			total, each := meter.update(countersAt(2, limits.CPU{Allowed: c.allowed, Cores: c.cores, QuotaSpent: c.spent}))
			wantEqual(t, total, c.want)
			wantEqual(t, each, c.each)
		})
	}
}

func TestCPUPercentNeedsAWholeWindow(t *testing.T) {
	share := limits.CPU{Allowed: []int{1}, Cores: 1}
	var meter cpuMeter
	for _, step := range []struct {
		seconds float64
		want    *float64
	}{{0, nil}, {0.0625, nil}, {0.125, new(50.0)}, {0.125, new(50.0)}} {
		total, _ := meter.update(countersAt(step.seconds, share))
		wantEqual(t, total, step.want)
	}
	frozen := countersAt(0.125, share)
	frozen.time = frozen.time.Add(time.Second)
	total, _ := meter.update(frozen)
	wantEqual(t, total, nil)
}

func TestLostCPUTime(t *testing.T) {
	at := func(seconds float64) cpuCounters {
		spent, throttled := time.Duration(seconds*3e9), time.Duration(seconds*1e9)
		counters := countersAt(seconds, limits.CPU{Allowed: []int{1, 10}, Cores: 1.5, QuotaSpent: &spent, QuotaThrottled: &throttled})
		counters.cores["cpu10"] = cpu.TimesStat{Steal: seconds / 8, Idle: seconds}
		counters.cores["cpu0"] = cpu.TimesStat{Steal: seconds} // not ours
		return counters
	}
	var meter cpuMeter
	meter.update(at(0))
	wantEqual(t, []*float64{meter.stolenPercent(), meter.throttledPercent()}, []*float64{nil, nil})
	meter.update(at(2))
	wantEqual(t, []*float64{meter.stolenPercent(), meter.throttledPercent()}, []*float64{new(20.0), new(25.0)})
	meter.update(countersAt(4, limits.CPU{Allowed: []int{1}, Cores: 1}))
	wantEqual(t, []*float64{meter.stolenPercent(), meter.throttledPercent()}, []*float64{new(0.0), nil})
}

func TestResidentBytes(t *testing.T) {
	status := "Name:\tVmHWM: 1 kB\nVmHWM:\t    2048 kB\nVmRSS:\t       3 kB\n"
	wantEqual(t, statusBytes(status, "VmHWM"), new(uint64(2<<20)))
	wantEqual(t, statusBytes(status, "VmRSS"), new(uint64(3072)))
	wantEqual(t, statusBytes(status, "VmSwap"), nil)
}

func TestThisMachine(t *testing.T) {
	m := open(t)
	machine, host := m.Machine(), m.Sample().Host
	t.Log(asJSON(t, machine), asJSON(t, host))
	if machine.Cores <= 0 || machine.Cores > float64(runtime.NumCPU()) {
		t.Errorf("%v usable cores of %d", machine.Cores, runtime.NumCPU())
	}
	wantEqual(t, host.MemoryTotalBytes, machine.RAMBytes)
	if host.ResidentBytes == nil || *host.ResidentBytes == 0 || *host.MemoryUsedBytes > *host.MemoryTotalBytes {
		t.Errorf("impossible memory readings: %s", asJSON(t, host))
	}
}
