package cli

import (
	"fmt"
	"math"
	"strings"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
)

// progress tells stderr how a session is going.
type progress struct {
	session       *bench.Session
	line          *statusLine
	told          map[int]told // by lane
	stop, stopped chan struct{}
}

// told is what has been said of a lane for good.
type told struct {
	heading bool
	epoch   int
}

func showProgress(session *bench.Session) *progress {
	p := &progress{session: session, told: map[int]told{}, line: newStatusLine(), stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		for ticks := time.Tick(redrawEvery); ; {
			select {
			case <-ticks:
				p.show()
			case <-p.stop:
				p.show()
				return
			}
		}
	}()
	return p
}

// finish does not wait long for a terminal that has stopped reading.
func (p *progress) finish() {
	close(p.stop)
	select {
	case <-p.stopped:
	case <-time.After(time.Second):
	}
}

func (p *progress) show() {
	snapshot := p.session.Snapshot()
	var news []string
	for i := range snapshot.Lanes {
		news = append(news, p.news(snapshot, i)...)
	}
	now := ""
	if snapshot.Current >= 0 {
		now = status(snapshot.Lanes[snapshot.Current])
	}
	p.line.show(news, now)
}

// news returns the lines that a lane has earned since the last call: its heading, and its latest scored epoch.
func (p *progress) news(snapshot bench.Snapshot, index int) (lines []string) {
	lane, said := snapshot.Lanes[index], p.told[index]
	if !said.heading && len(lane.Run.Segments) > 0 {
		if lane.Setup.NoGPU != "" && index == 0 {
			lines = append(lines, "Using the CPU: "+lane.Setup.NoGPU)
		}
		line := heading(lane)
		if len(snapshot.Lanes) > 1 {
			line = fmt.Sprintf("%s (%d of %d) %s", lane.Letter, index+1, len(snapshot.Lanes), line)
		}
		lines, said.heading = append(lines, line), true
	}
	if n := len(lane.Run.Epochs); n > 0 {
		if epoch := lane.Run.Epochs[n-1]; epoch.Number > said.epoch && !epoch.Partial && epoch.TestAccuracy != nil {
			lines = append(lines, fmt.Sprintf("  epoch %d  loss %s  test loss %s  test accuracy %s", epoch.Number,
				text.Figure(number.Value(epoch.Loss)), text.Figure(number.Value(epoch.TestLoss)), text.Percent(*epoch.TestAccuracy, 2)))
			said.epoch = epoch.Number
		}
	}
	p.told[index] = said
	return lines
}

func heading(lane bench.Lane) string {
	config, hardware := lane.Setup.Config, lane.Setup.Device.Model
	if config.Device == "cpu" {
		hardware += ", " + text.Plural(config.Threads, "thread")
	}
	return fmt.Sprintf("%s: %s on %s (%s), batch %s", config.Preset, config.Mode, config.Device, hardware, text.Count(config.Batch))
}

func status(lane bench.Lane) string {
	run := lane.Run
	parts := []string{"", text.Clock(run.Seconds.Total)}
	add := func(value float64, part string) {
		if !math.IsNaN(value) {
			parts = append(parts, part)
		}
	}
	if lane.Phase != engine.Running {
		return strings.Join(append(parts, loading(lane.Phase, lane.Loading)), "  ")
	}
	done, speed, left := number.Value(lane.Done), number.Value(run.SamplesPerSecond), number.Value(lane.RemainingSeconds)
	add(done, text.Percent(done, 0))
	parts = append(parts, fmt.Sprintf("epoch %d", lane.Epoch), "step "+text.Count(run.Steps))
	if n := len(run.Series.Training); n > 0 {
		parts = append(parts, "loss "+text.Figure(number.Value(run.Series.Training[n-1].Loss)))
	}
	add(speed, text.Unit(speed, "samples/s"))
	add(left, text.Clock(math.Ceil(left))+" left")
	return strings.Join(parts, "  ")
}

func loading(phase engine.Phase, l *engine.Loading) string {
	if l == nil {
		return string(phase)
	}
	amount := text.Count[int64]
	if phase == engine.Downloading {
		amount = func(bytes int64) string { return text.Bytes(float64(bytes)) }
	}
	switch {
	case l.Total > 0:
		return fmt.Sprintf("%s: %s of %s", l.What, amount(l.Done), amount(l.Total))
	case l.Done > 0:
		return l.What + ": " + amount(l.Done)
	}
	return l.What
}
