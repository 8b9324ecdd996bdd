package gpu

import (
	"context"
	"time"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/platform"
)

// GiveUp is asked throughout a wait, and ends it by returning an error.
type GiveUp func(waited time.Duration) error

// Wait polls an event, on the GPU's thread. The driver's own waits spin on a core and cannot be cancelled.
// Each sleep is a small part of the wait so far, so a short wait ends on time. giveUp may be nil.
func (g *GPU) Wait(ctx context.Context, event driver.Event, giveUp GiveUp) error {
	const (
		shortestSleep, longestSleep = 20 * time.Microsecond, time.Millisecond
		sleepsPerWait               = 16
	)
	for start := awake.Now(); ; {
		if reached, err := g.Driver.Reached(event); reached || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		waited := awake.Since(start)
		if giveUp != nil {
			if err := giveUp(waited); err != nil {
				return err
			}
		}
		platform.Sleep(min(max(waited/sleepsPerWait, shortestSleep), longestSleep))
	}
}
