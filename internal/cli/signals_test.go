package cli

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASignalWaitsForRunsButNotForEver(t *testing.T) {
	for takes, want := range map[time.Duration]time.Duration{0: patience, 5 * time.Second: 5*time.Second + patience, time.Hour: runPatience + patience} {
		synctest.Test(t, func(t *testing.T) {
			go withRuns(func() { time.Sleep(takes - time.Millisecond) })
			synctest.Wait()
			began := time.Now()
			if awaitPatience(); time.Since(began) != want {
				t.Errorf("runs that take %v to end are given %v, want %v", takes, time.Since(began), want)
			}
			time.Sleep(takes)
		})
	}
}
