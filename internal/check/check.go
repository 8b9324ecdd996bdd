// Package check says whether a machine is what was sold. It runs the engine's probes and reads the
// GPUs meanwhile, and holds each figure against what is known of the card. docs/dev/check.md gives the rules.
//
// A healthy card must never fail, so only facts fail an item. A speed can at most warn.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/version"
	"gpubench-tui/monitor"
)

// The limits of a request's duration.
const (
	ShortestDuration = time.Second
	UsualDuration    = time.Minute
	LongestDuration  = time.Hour
)

// overtime is how far past its duration a check may go on measuring, and leaveTime how long a probe then has to return.
const overtime, leaveTime = 6 * time.Second, 1500 * time.Millisecond

// Request is what to check.
type Request struct {
	// Device is auto or cuda for every GPU, cpu for none, or some of them, as in cuda:1 or cuda:0+1.
	Device   string        `json:"device"`
	Duration time.Duration `json:"duration"`
	// Path is the folder whose disk is measured.
	Path string `json:"path"`
	// Expect is what was sold, such as 8xH100.
	Expect string `json:"expect"`
}

// Progress is the state of a check.
type Progress struct {
	// Stage is what is being measured, and Done the share of the time that has gone.
	Stage string  `json:"stage"`
	Done  float64 `json:"done"`
	// Loaded is set while all the GPUs are under the sustained load.
	Loaded bool `json:"loaded,omitzero"`
	// Checks has every item, those still to come as skipped. It is nil if none has changed.
	Checks []result.Check `json:"checks,omitzero"`
	// GPUs has the UUIDs of those that are checked.
	GPUs []string `json:"gpus,omitzero"`
}

// checker is a check under way. The judging is done by pure functions of what it has gathered.
type checker struct {
	Request
	monitor *monitor.Monitor
	before  monitor.Sample
	gpus    []*gpu
	// start is on the awake clock, and planned is how long the stages will take.
	start   time.Time
	planned time.Duration
	// giveUp ends the check with no verdict, for a reason.
	giveUp context.CancelCauseFunc

	mutex    sync.Mutex
	progress Progress
	changed  bool
}

// Run checks this machine, given a sample from just before. It reports a few times a second, and returns
// within about 8 s of the duration's end, and 2 s of the context's, even if a GPU or a disk hangs.
func Run(ctx context.Context, request Request, before monitor.Sample, report func(Progress)) engine.End {
	if !version.HasCgo() { // the machine would be blamed for GPUs that this build cannot see
		return engine.End{Status: engine.Failed, Error: version.ErrNoCgo.Error(), Refused: true}
	}
	request.Duration = cmp.Or(request.Duration, UsualDuration)
	c := &checker{Request: request, before: before, start: awake.Now(), planned: request.Duration}
	c.progress.Stage = "finding the GPUs"
	working, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	c.giveUp = giveUp
	refusal := make(chan error, 1)
	go func() { refusal <- c.run(working) }()

	var stopped time.Time
	for ticks := time.Tick(250 * time.Millisecond); ; report(c.takeProgress()) {
		select {
		case err := <-refusal:
			if err != nil {
				return engine.End{Status: engine.Failed, Error: err.Error(), Refused: true}
			}
		case <-ticks:
			if c.elapsed() > c.Duration+overtime {
				giveUp(context.DeadlineExceeded)
			}
			if working.Err() != nil && stopped.IsZero() {
				stopped = awake.Now()
			}
			if stopped.IsZero() || awake.Since(stopped) < leaveTime {
				continue
			}
		}
		last := c.takeProgress()
		report(last)
		switch {
		case ctx.Err() != nil:
			return engine.End{Status: engine.Stopped}
		case errors.Is(context.Cause(working), context.DeadlineExceeded):
			return outOfTime(last.Stage)
		case working.Err() != nil:
			return engine.End{Status: engine.Stopped, Error: context.Cause(working).Error()}
		}
		return c.end()
	}
}

// end is that of a check that came through all its stages.
func (c *checker) end() engine.End {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, item := range c.progress.Checks {
		if item.Why == unfinished.Why {
			return outOfTime(item.Name)
		}
	}
	return engine.End{Status: engine.Finished}
}

func outOfTime(during string) engine.End {
	return engine.End{Status: engine.Stopped, Error: fmt.Sprintf("its time ran out during %s; give it a longer --duration", during)}
}

func (c *checker) elapsed() time.Duration { return awake.Since(c.start) }

func (c *checker) takeProgress() Progress {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	progress := c.progress
	progress.Done, progress.Checks = min(c.elapsed().Seconds()/c.planned.Seconds(), 1), nil
	if c.changed {
		progress.Checks, c.changed = slices.Clone(c.progress.Checks), false
	}
	return progress
}

// update changes the progress, from any goroutine.
func (c *checker) update(change func(*Progress)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change(&c.progress)
}

// set enters an item of a GPU, or with nil of the machine, in place of any earlier one.
func (c *checker) set(g *gpu, name string, item result.Check) {
	if item.Name, item.Unit = name, units[name]; g != nil {
		item.GPU = &g.index
	}
	if item.Expected == nil {
		item.Basis = ""
	}
	c.update(func(p *Progress) {
		c.changed = true
		same := func(other result.Check) bool { return other.Name == name && (g == nil || other.GPU == item.GPU) }
		if i := slices.IndexFunc(p.Checks, same); i >= 0 {
			p.Checks[i] = item
		} else {
			p.Checks = append(p.Checks, item)
		}
	})
}

// run returns an error only for a request that cannot be served.
func (c *checker) run(ctx context.Context) (err error) {
	if err := c.Validate(); err != nil {
		return err
	}
	if err := checkFolder(c.Path); err != nil {
		return err
	}
	c.monitor = monitor.Open()
	defer c.monitor.Close()
	devices, machine := engine.Devices(), c.monitor.Machine()
	all := inventory(c.before, c.monitor.Health(), devices)
	if c.gpus, err = choose(all, c.Device, devices); err != nil {
		return err
	}
	c.listItems(all, machine, devices)
	c.runStages(ctx)
	return nil
}
