// Package awake is a clock that stands still while this process is suspended, as by Ctrl-Z or SIGSTOP.
//
// SIGSTOP cannot be caught, so a suspension is found afterwards: it is a gap between
// two looks at the time that ends in a SIGCONT. A gap without one is a starved process, and counts.
package awake

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	// lookEvery bounds the running time that is mistaken for part of a suspension.
	lookEvery = 20 * time.Millisecond
	// shortestGap is longer than a cgroup's quota holds a process back.
	shortestGap = 250 * time.Millisecond
	// signalDelay is how long a SIGCONT may take to arrive once the process runs again.
	signalDelay = 100 * time.Millisecond
)

type clock struct {
	mutex     sync.Mutex
	trackers  int
	continued chan os.Signal
	lastLook  time.Time
	suspended time.Duration
}

var process = clock{continued: make(chan os.Signal, 1)}

// Track looks for suspensions until stop is called. The clock leaves out only those that are tracked.
func Track() (stop func()) {
	signal.Notify(process.continued, syscall.SIGCONT)
	process.addTrackers(1)
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(lookEvery); ; {
			select {
			case <-ticks:
				process.look()
			case <-done:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		process.addTrackers(-1)
		close(done)
	})
}

// Now is the time less all suspensions so far. It is for measuring spans, not for dates.
func Now() time.Time {
	now, suspended := process.look()
	return now.Add(-suspended)
}

// Since is the time for which the process has run since an earlier Now.
func Since(earlier time.Time) time.Duration { return Now().Sub(earlier) }

// Suspended is the length of all suspensions so far.
func Suspended() time.Duration {
	_, suspended := process.look()
	return suspended
}

func (c *clock) addTrackers(n int) {
	c.look()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.trackers += n
}

func (c *clock) look() (now time.Time, suspended time.Duration) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// The signal is taken before the time is read, so that it cannot be that of a later gap.
	continued := false
	select {
	case <-c.continued:
		continued = true
	default:
	}
	now = time.Now()
	if c.trackers > 0 && now.Sub(c.lastLook) >= shortestGap {
		continued = continued || c.awaitSignal()
		if now = time.Now(); continued {
			c.suspended += now.Sub(c.lastLook)
		}
	}
	c.lastLook = now
	return now, c.suspended
}

func (c *clock) awaitSignal() bool {
	select {
	case <-c.continued:
		return true
	case <-time.After(signalDelay):
		return len(c.continued) > 0 // a starved process may find both ready
	}
}
