// Package live is the Live screen: the latest session's charts while it runs, and then its result.
package live

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/setup"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// Screen follows the session that Setup last started.
type Screen struct {
	// Setup is the screen to go back to.
	Setup shell.Screen

	session *bench.Session
	state   bench.Snapshot
	// host is the index of the one in view: its readings are charted, and keys steer its lane.
	host int
	// hostChosen is set once the user has picked one.
	hostChosen bool
	// news is what has just happened to the hosts, newest first.
	news []shell.Notice
	// devices, which are this machine's, is nil until the driver has answered.
	devices []engine.Device
	// asked is the changes asked of the current lane, so that a key gets past one that was declined.
	asked  engine.Control
	notice shell.Notice

	logLoss bool
	// charts keeps them in view after the end, in place of the result.
	charts bool
	// gpuCharts gives the rows of the table of GPUs to the charts.
	gpuCharts bool
	ranking   results.Ranking
	result    results.Report
}

// Title is part of shell.Screen.
func (*Screen) Title() string { return "Live" }

// Update is part of shell.Screen.
func (l *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case setup.Devices:
		l.devices = msg
	case setup.Started:
		if msg.Session != nil {
			*l = Screen{Setup: l.Setup, session: msg.Session, devices: l.devices, logLoss: l.logLoss, notice: msg.Notice}
			l.take(l.session.Snapshot())
			return shell.Show(l)
		}
	case shell.Tick:
		if l.session != nil {
			l.take(l.session.Snapshot())
			l.followWork()
		}
	}
	l.result.Update(msg)
	return nil
}

func (l *Screen) take(state bench.Snapshot) {
	before := l.state
	l.state = state
	for _, note := range state.Notes[len(before.Notes):] {
		l.news = slices.Insert(l.news, 0, shell.NewNotice(theme.Warning, note))
	}
	if len(before.Hosts) > 0 && l.inView().Current != before.Hosts[l.host].Current {
		l.asked = engine.Control{}
	}
	if !l.state.Busy && (before.Busy || len(before.Lanes) != len(l.state.Lanes)) {
		l.result = results.NewReport(l.state.Runs())
	}
}

// focus returns the index of the lane that the screen is about.
func (l *Screen) focus() int { return l.focusOn(l.host) }

// focusOn returns a host's current lane, or the one that a remote host is getting ready for, or else its last to have run, or else its first.
func (l *Screen) focusOn(host int) int {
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
func (l *Screen) subject() int {
	if of := l.state.Lanes[l.focus()].ProbeOf; of >= 0 {
		return of
	}
	return l.focus()
}

// curveOf takes the index of a lane. Repeats of a job share its letter, and so its colour.
func (l *Screen) curveOf(index int) results.Curve {
	lane, color := l.state.Lanes[index], 0
	if l.showsResult() { // the report gives letters of its own, which differ after a stop
		if i := slices.IndexFunc(l.result.Curves.Runs, func(c results.Curve) bool { return c.ID == lane.Run.ID }); i >= 0 {
			return l.result.Curves.Runs[i]
		}
	}
	for _, letter := range lane.Letter {
		color = 26*color + int(letter-'A') + 1
	}
	return results.Curve{Run: lane.Run, Letter: lane.Letter, Color: color - 1}
}

func (l *Screen) curves() results.Curves {
	view := results.Curves{Front: l.state.Lanes[l.ranking.Cursor].Letter, LogLoss: l.logLoss}
	if l.state.Busy {
		view.Empty, view.LeastSeconds = "waiting for the first steps", 10
	}
	for i, lane := range l.state.Lanes {
		if lane.Phase != bench.Queued && lane.Phase != bench.Dropped && l.charted(i) {
			view.Runs = append(view.Runs, l.curveOf(i))
		}
	}
	return view
}

func (l *Screen) showsResult() bool { return l.session != nil && !l.state.Busy && !l.charts }

// Keys is part of shell.Screen.
func (l *Screen) Keys() keys.Table {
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
		keys.On("c", compare, "Compare: run the same job on the other device, just until its speed is steady", l.act(l.compare)).Unless(l.session == nil),
		keys.On("d", "device", "Move this run to the next device, with its weights", l.act(l.nextDevice)).Unless(idle),
		keys.On("a", "augment", "Go on with the next augmentation", l.act(l.nextAugment)).Unless(idle),
		keys.On("i", "input", "Go on with the next input pipeline", l.act(l.nextPipeline)).Unless(idle),
	}
	ofAllHosts := keys.Table{
		keys.On("space", pause, "Pause or resume; the clock stands meanwhile", l.act(l.togglePause)).Unless(idle),
		keys.On("s", "stop", "Stop, and keep the result", l.act(l.stop)).Unless(idle),
	}
	table := slices.Concat(ofOneHost, ofAllHosts)
	if l.race() { // the way to stop rented machines must not be the hint that has no room
		choose := keys.Vertical("host", "Show another host's readings; c, d, p, a and i act on the one in view", l.chooseHost)
		table = slices.Concat(keys.Table{choose.Unless(l.showsResult())}, ofAllHosts, ofOneHost)
	}
	if l.ranked() {
		table = slices.Concat(l.ranking.Keys(l.showsResult(), "Choose a lane to chart. Its host is then the one in view", func() {
			l.view(l.state.Lanes[l.ranking.Cursor].Host)
			l.hostChosen = true
		}), ofAllHosts, ofOneHost)
	}
	severalGPUs := l.session != nil && len(pick.Last(l.inView().Recent).GPUs) > 1
	return l.result.Keys(l.showsResult(), append(table,
		keys.On("p", "precision", "Go on in the GPU's next precision", l.act(l.nextPrecision)).Unless(idle),
		keys.On("g", "GPUs", "Give the rows of the table of GPUs to the charts, or take them back", keys.Toggle(&l.gpuCharts)).Unless(!severalGPUs || l.showsResult()),
		results.LogScaleKey(&l.logLoss).Unless(l.session != nil && l.state.Lanes[l.focus()].Run.Unit() == result.GeneratedTokens),
		results.ChartsKey(&l.charts).Unless(!ended),
		keys.On("enter esc", "new run", "Back to Setup", keys.Run(func() tea.Cmd { return shell.Show(l.Setup) })).Unless(!idle),
	))
}

// act shows at once what a key did to the session, or why it did nothing.
func (l *Screen) act(do func() error) keys.Action {
	return keys.Call(func() {
		l.take(l.session.Snapshot())
		l.notice = shell.Notice{}
		if err := do(); err != nil {
			l.notice = shell.NewNotice(theme.Warning, words.Sentence(err.Error()))
		}
		l.take(l.session.Snapshot())
	})
}
