package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// progress tells stderr how a session is going.
type progress struct {
	session       *bench.Session
	lines         *statusLines
	notes         int          // told
	told          map[int]told // by lane
	printed       map[string]bool
	stop, stopped chan struct{}
}

// told is what has been said of a lane for good.
type told struct {
	heading bool
	epoch   int
}

func showProgress(session *bench.Session) *progress {
	p := &progress{
		session: session, told: map[int]told{}, printed: map[string]bool{},
		lines: newStatusLines(), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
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
	news := slices.Clone(snapshot.Notes[p.notes:])
	p.notes = len(snapshot.Notes)
	for i := range snapshot.Lanes {
		news = append(news, p.news(snapshot, i)...)
	}
	var now []string
	nameWidth := 0
	for _, host := range snapshot.Hosts {
		nameWidth = max(nameWidth, utf8.RuneCountInString(host.Name))
	}
	for _, host := range snapshot.Hosts {
		var letter, line string
		switch {
		case host.Current >= 0:
			letter, line = snapshot.Lanes[host.Current].Letter, status(snapshot.Lanes[host.Current])
		case host.Phase != "":
			line = "  " + loading(host.Phase, host.Loading)
		default:
			continue
		}
		if snapshot.NamesHosts() {
			line = fmt.Sprintf("  %-*s %1s%s", nameWidth, host.Name, letter, line)
		}
		now = append(now, line)
	}
	p.lines.show(news, now...)
}

// news returns the lines that a lane has earned since the last call: its heading, its
// latest scored epoch and, since other hosts may go on for long, the cause of a bad end.
func (p *progress) news(snapshot bench.Snapshot, index int) (lines []string) {
	lane, said := snapshot.Lanes[index], p.told[index]
	var host, on, whose string
	if snapshot.NamesHosts() {
		host = snapshot.Hosts[lane.Host].Name
		on, whose = " on "+host, lane.Letter+" "+host+"  "
	}
	if lane.Setup.NoGPU != "" && lane.Run.ID != "" && !lane.Refused {
		lines = p.once(lines, "Using the CPU"+on+": "+lane.Setup.NoGPU)
	}
	if !said.heading && len(lane.Run.Segments) > 0 {
		line := heading(lane)
		if host != "" {
			line = fmt.Sprintf("%s %s: %s", lane.Letter, host, line)
		} else if len(snapshot.Lanes) > 1 {
			line = fmt.Sprintf("%s (%d of %d) %s", lane.Letter, index+1, len(snapshot.Lanes), line)
		}
		lines, said.heading = append(lines, line), true
	}
	if n := len(lane.Run.Epochs); n > 0 {
		if epoch := lane.Run.Epochs[n-1]; epoch.Number > said.epoch && !epoch.Partial && epoch.TestAccuracy != nil {
			lines = append(lines, fmt.Sprintf("  %sepoch %d  loss %s  test loss %s  test accuracy %s", whose, epoch.Number,
				text.Figure(number.Value(epoch.Loss)), text.Figure(number.Value(epoch.TestLoss)), text.Percent(*epoch.TestAccuracy, 2)))
			said.epoch = epoch.Number
		}
	}
	if host != "" && lane.Run.Error != nil && snapshot.Busy {
		lines = p.once(lines, host+": "+*lane.Run.Error)
	}
	p.told[index] = said
	return lines
}

func (p *progress) once(lines []string, line string) []string {
	if p.printed[line] {
		return lines
	}
	p.printed[line] = true
	return append(lines, line)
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
	done, speed, left := number.Value(lane.Done), run.Speed(), number.Value(lane.RemainingSeconds)
	add(done, text.Percent(done, 0))
	generates := run.Unit() == result.GeneratedTokens
	if !generates {
		parts = append(parts, fmt.Sprintf("epoch %d", lane.Epoch))
	}
	parts = append(parts, "step "+text.Count(run.Steps))
	if n := len(run.Series.Training); n > 0 && !generates {
		parts = append(parts, "loss "+text.Figure(number.Value(run.Series.Training[n-1].Loss)))
	}
	add(speed, run.Unit().Speed(speed))
	add(left, text.Clock(math.Ceil(left))+" left")
	mfu, cost := number.Value(run.MFUPercent), run.CostPerMillion()
	add(mfu, "MFU "+text.Percent(mfu/100, 1))
	add(cost, text.Cost(cost, run.Currency())+" per million")
	return strings.Join(parts, "  ")
}

var phaseWords = map[engine.Phase]string{bench.Waiting: "waiting for the other hosts", bench.Silent: "no answer from the host"}

func loading(phase engine.Phase, l *engine.Loading) string {
	if l == nil {
		return cmp.Or(phaseWords[phase], string(phase))
	}
	amount := bench.Amount(phase)
	switch {
	case l.Total > 0:
		return fmt.Sprintf("%s: %s of %s", l.What, amount(l.Done), amount(l.Total))
	case l.Done > 0:
		return l.What + ": " + amount(l.Done)
	}
	return l.What
}
