package hostprobe

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/limits"
)

const (
	// quotaPeriod is how often a cgroup's CPU quota is usually renewed.
	quotaPeriod = 100 * time.Millisecond
	// stallTime is longer than an interrupt, and shorter than a scheduler's time slice.
	stallTime = 500 * time.Microsecond
)

// Cores returns how many cores the process gets when it wants all that it is allowed.
//
// Every allowed thread spins for a whole number of 100 ms quota periods, and the result
// is the time that they ran over the time that passed. A quota, busy neighbours and a
// hypervisor's steal lower it; hyperthreads and clock speed do not. Some kernels count
// stolen time as CPU time, so each thread also watches the clock for jumps of over
// half a millisecond. The lesser of the CPU time and the time without jumps counts.
func Cores(ctx context.Context, budget time.Duration) (got float64, err error) {
	threads := limits.Threads()
	if most := runtime.GOMAXPROCS(0); most < threads {
		return 0, fmt.Errorf("GOMAXPROCS holds this program to %d of the %d threads that it is allowed; unset it", most, threads)
	}
	window := max(budget.Truncate(quotaPeriod), quotaPeriod)
	before, err := cpuTime()
	if err != nil {
		return 0, err
	}
	var spinners sync.WaitGroup
	var unstalled atomic.Int64
	start := time.Now()
	for range threads {
		spinners.Go(func() {
			unstalled.Add(int64(spin(ctx, func() time.Duration { return time.Since(start) }, window)))
		})
	}
	spinners.Wait()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	after, err := cpuTime()
	if err != nil {
		return 0, err
	}
	ran := min(after-before, time.Duration(unstalled.Load()))
	// A window that spans a renewal of the quota can get more than the quota sustains.
	return min(ran.Seconds()/window.Seconds(), limits.Cores()), nil
}

// spin reads a clock until it shows end, and returns the time that passed outside stalls.
func spin(ctx context.Context, clock func() time.Duration, end time.Duration) (ran time.Duration) {
	for last := clock(); last < end && ctx.Err() == nil; {
		now := clock()
		if now-last < stallTime {
			ran += now - last
		}
		last = now
	}
	return ran
}

func cpuTime() (time.Duration, error) {
	var spent unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &spent); err != nil {
		return 0, fmt.Errorf("cannot read this program's CPU time: %w; allow clock_gettime in the sandbox", err)
	}
	return time.Duration(spent.Nano()), nil
}
