package awake

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestOnlyAGapThatEndsInSIGCONTIsASuspension(t *testing.T) {
	for name, c := range map[string]struct {
		trackers          int
		gap               time.Duration
		signalled, counts bool
	}{
		"suspended":       {1, time.Hour, true, true},
		"starved":         {1, time.Hour, false, false},
		"not tracked":     {0, time.Hour, true, false},
		"a stray SIGCONT": {1, -time.Hour, true, false},
	} {
		clock := clock{trackers: c.trackers, continued: make(chan os.Signal, 1), lastLook: time.Now().Add(-c.gap)}
		if c.signalled {
			clock.continued <- syscall.SIGCONT
		}
		if _, suspended := clock.look(); (suspended >= time.Hour) != c.counts || !c.counts && suspended != 0 {
			t.Errorf("%s: suspended for %v", name, suspended)
		}
		before := clock.suspended
		clock.lastLook = time.Now().Add(-time.Hour)
		if _, suspended := clock.look(); suspended != before {
			t.Errorf("%s: its signal made a later gap a suspension too", name)
		}
	}
}
