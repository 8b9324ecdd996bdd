package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// live is the screen of the latest session: its charts while it runs, and then its result.
type live struct {
	session *bench.Session
	state   bench.Snapshot
	// host is the index of the one in view: its readings are charted, and keys steer its lane.
	host int
	// hostChosen is set once the user has picked one.
	hostChosen bool
	// news is what has just happened to the hosts, newest first.
	news []notice
	// readingsTurn is set if the last tick moved the readings on, rather than the lanes.
	readingsTurn bool
	// devices, which are this machine's, is nil until the driver has answered.
	devices []engine.Device
	// asked is the changes asked of the current lane, so that a key gets past one that was declined.
	asked  engine.Control
	notice notice

	logLoss bool
	// charts keeps them in view after the end, in place of the result.
	charts bool
	result comparison
}

func (*live) title() string { return "Live" }

func (l *live) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case devicesMsg:
		l.devices = msg
	case startedMsg:
		if msg.session != nil {
			*l = live{session: msg.session, devices: l.devices, logLoss: l.logLoss, notice: msg.notice}
			l.take(l.session.Snapshot())
			return show(l)
		}
	case tickMsg:
		l.notice.age()
		l.ageNews()
		if l.session != nil {
			l.advance(l.session.Snapshot())
		}
	}
	l.result.update(msg)
	return nil
}

// advance moves the two sides on in turn. The renderer sends all of a row
// between its first and last change, so moving both at once would resend the charts between.
func (l *live) advance(state bench.Snapshot) {
	before := l.state
	l.take(state)
	l.followWork()
	switch l.readingsTurn = !l.readingsTurn; {
	case !l.state.Busy || !sameLanesRun(l.state, before):
	case l.readingsTurn:
		l.state.Lanes = before.Lanes
	default:
		for i, was := range before.Hosts {
			l.state.Hosts[i].Recent = was.Recent
		}
	}
}

func (l *live) take(state bench.Snapshot) {
	before := l.state
	l.state = state
	l.noteNews(before)
	if len(before.Hosts) > 0 && l.inView().Current != before.Hosts[l.host].Current {
		l.asked = engine.Control{}
	}
	if !l.state.Busy && (before.Busy || len(before.Lanes) != len(l.state.Lanes)) {
		l.result = newComparison(l.state.Runs())
	}
}

// focus returns the index of the lane that the screen is about.
func (l *live) focus() int { return l.focusOn(l.host) }

// focusOn returns a host's current lane, or the one that a remote host is getting ready for, or else its last to have run, or else its first.
func (l *live) focusOn(host int) int {
	state, own := l.state.Hosts[host], l.lanesOn(host)
	if state.Current >= 0 {
		return state.Current
	}
	if due := l.dueOn(host); due >= 0 && state.Remote && state.Phase != "" {
		return due
	}
	for _, i := range slices.Backward(own) {
		if lane := l.state.Lanes[i]; lane.Phase == engine.Ended && lane.ProbeOf < 0 {
			return i
		}
	}
	return own[0]
}

// subject is focus or, if that is a probe, the lane that it is compared with.
func (l *live) subject() int {
	if of := l.state.Lanes[l.focus()].ProbeOf; of >= 0 {
		return of
	}
	return l.focus()
}

// curveOf takes the index of a lane. Repeats of a job share its letter, and so its colour.
func (l *live) curveOf(index int) curve {
	lane, color := l.state.Lanes[index], 0
	if l.showsResult() { // the report gives letters of its own, which differ after a stop
		if i := slices.IndexFunc(l.result.curves.runs, func(c curve) bool { return c.ID == lane.Run.ID }); i >= 0 {
			return l.result.curves.runs[i]
		}
	}
	for _, letter := range lane.Letter {
		color = 26*color + int(letter-'A') + 1
	}
	return curve{Run: lane.Run, letter: lane.Letter, color: color - 1}
}

func (l *live) curves() curves {
	view := curves{front: l.state.Lanes[l.focus()].Letter, logLoss: l.logLoss}
	if l.state.Busy {
		view.empty, view.leastSeconds = "waiting for the first steps", 10
	}
	for i, lane := range l.state.Lanes {
		if lane.Phase != bench.Queued && lane.Phase != bench.Dropped {
			view.runs = append(view.runs, l.curveOf(i))
		}
	}
	return view
}

func (l *live) showsResult() bool { return l.session != nil && !l.state.Busy && !l.charts }

func (l *live) keys() keys.Table {
	idle, ended := !l.state.Busy, l.session != nil && !l.state.Busy
	pause := "pause"
	if l.state.Paused {
		pause = "resume"
	}
	compare := "compare"
	if l.race() && l.showsResult() { // nothing else there says which host is in view
		compare += l.onHost()
	}
	ofOneHost := keys.Table{
		{
			Keys: "c", Hint: compare, Off: l.session == nil, Do: l.act(l.compare),
			Help: "Compare: run the same job on the other device, just until its speed is steady",
		},
		{Keys: "d", Hint: "device", Help: "Move this run to the next device, with its weights", Off: idle, Do: l.act(l.nextDevice)},
		{Keys: "a", Hint: "augment", Help: "Go on with the next augmentation", Off: idle, Do: l.act(l.nextAugment)},
		{Keys: "i", Hint: "input", Help: "Go on with the next input pipeline", Off: idle, Do: l.act(l.nextPipeline)},
	}
	ofAllHosts := keys.Table{
		{Keys: "space", Hint: pause, Help: "Pause or resume; the clock stands meanwhile", Off: idle, Do: l.act(l.togglePause)},
		{Keys: "s", Hint: "stop", Help: "Stop, and keep the result", Off: idle, Do: l.act(l.stop)},
	}
	table := slices.Concat(ofOneHost, ofAllHosts)
	if l.race() { // the way to stop rented machines must not be the hint that has no room
		choose := keys.Vertical("host", "Show another host's readings; c, d, p, a and i act on the one in view", l.chooseHost)
		table = slices.Concat(keys.Table{choose.Unless(l.showsResult())}, ofAllHosts, ofOneHost)
	}
	return l.result.keys(l.showsResult(), append(table,
		keys.Binding{Keys: "p", Hint: "precision", Help: "Go on in the GPU's next precision", Off: idle, Do: l.act(l.nextPrecision)},
		logScaleKey(&l.logLoss),
		chartsKey(&l.charts).Unless(!ended),
		keys.Binding{Keys: "enter esc", Hint: "new run", Help: "Back to Setup", Off: !idle, Do: keys.Run(showSetup)},
	))
}

// act shows at once what a key did to the session, or why it did nothing.
func (l *live) act(do func() error) func(tea.KeyPressMsg) tea.Cmd {
	return keys.Call(func() {
		l.take(l.session.Snapshot())
		l.notice = notice{}
		if err := do(); err != nil {
			l.notice = newNotice(theme.Warning, sentence(err.Error()))
		}
		l.take(l.session.Snapshot())
	})
}

func (l *live) caption() []theme.Line {
	if l.session == nil {
		return nil
	}
	lane := l.state.Lanes[l.focus()]
	config := lane.Setup.Config
	items := []theme.Line{{theme.Strong.Of(lane.Job.Preset.Name)}}
	if config.Parameters == 0 || l.race() && l.showsResult() {
		return items
	}
	details := []string{"batch " + text.Count(config.Batch), augmentation(config.Augment), config.Pipeline + " input"}
	if config.Device != cpuName && config.Precision != "" {
		details = slices.Insert(details, 0, config.Precision)
	}
	if config.Mode != "train" {
		details = slices.Insert(details, 0, config.Mode)
	}
	if source := lane.Run.Data.Source; source != "" && source != config.Preset {
		details = slices.Insert(details, 0, shortPath(source)+" data")
	}
	for _, detail := range details {
		items = append(items, theme.Line{theme.Muted.Of(detail)})
	}
	return items
}

func (l *live) draw(c canvas.Canvas) {
	if l.session == nil {
		c.Notice(theme.Muted.Of("Nothing has run yet. Press "), theme.Accent.Of("enter"), theme.Muted.Of(" to set up a run."))
		return
	}
	if l.showsResult() {
		l.drawResult(c)
		return
	}
	rows := l.listedLanes(c.Height)
	l.drawLanes(c.CutTop(len(rows)), rows)
	if why := l.noGPU(); why != nil && c.Height >= 12 {
		c.CutTop(1).Inset(1, 0).Put(0, 0, why...)
	}
	l.drawFooter(&c)
	l.drawCharts(c)
}

func (l *live) drawResult(c canvas.Canvas) {
	lines := wrapAll(c.Width-2, l.alerts())
	c.CutBottom(min(len(lines), c.Height/3)).Inset(1, 0).Lines(lines)
	l.result.draw(c, l.logLoss, l.ratios()...)
}

// drawCharts leaves out the least important when there is no room for all.
func (l *live) drawCharts(c canvas.Canvas) {
	view, machine := l.curves(), l.hardware()
	if c.Width < 2*chartWidth {
		stack(c, chartHeight, pane{3, view.loss().Draw}, pane{3, view.throughput().Draw}, machine.panes(c)[0])
		return
	}
	training := []pane{{3, view.loss().Draw}, {3, view.throughput().Draw}}
	if c.Height >= 6*chartHeight {
		training = []pane{{4, view.loss().Draw}, {3, view.throughput().Draw}, {3, view.accuracy().Draw}}
	}
	halves := c.Columns(1, 1)
	stack(halves[0], chartHeight, training...)
	machine.draw(halves[1])
}
