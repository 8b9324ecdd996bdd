package cli

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
)

// progress tells stderr how a session is going: on a terminal in one line that
// is rewritten, and anywhere else in plain lines, a few seconds apart.
type progress struct {
	session   *bench.Session
	told      map[int]told // by lane
	lastPlain time.Time
	drawn     bool // a line is on screen to be rewritten
	stop      chan struct{}
	stopped   chan struct{}
}

// told is what has been said of a lane for good.
type told struct {
	heading bool
	epoch   int
}

const (
	redrawEvery = 250 * time.Millisecond
	plainEvery  = 5 * time.Second
)

func showProgress(session *bench.Session) *progress {
	p := &progress{session: session, told: map[int]told{}, lastPlain: time.Now(), stop: make(chan struct{}), stopped: make(chan struct{})}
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
	var out strings.Builder
	if p.drawn {
		out.WriteString("\r" + ansi.EraseLineRight)
	}
	for i := range snapshot.Lanes {
		for _, line := range p.news(snapshot, i) {
			out.WriteString(text.Safe(line) + "\n")
		}
	}
	p.drawn = false
	if snapshot.Current >= 0 {
		line := text.Safe(status(snapshot.Lanes[snapshot.Current]))
		if width, _, err := term.GetSize(os.Stderr.Fd()); err == nil && width > 0 && os.Getenv("TERM") != "dumb" {
			out.WriteString(ansi.Truncate(line, width-1, ""))
			p.drawn = true
		} else if time.Since(p.lastPlain) >= plainEvery {
			out.WriteString(line + "\n")
			p.lastPlain = time.Now()
		}
	}
	fmt.Fprint(os.Stderr, out.String())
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
