package live

import (
	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/words"
)

// race says whether the session has several hosts.
func (l *Screen) race() bool { return len(l.state.Hosts) > 1 }

func (l *Screen) inView() bench.HostState { return l.state.Hosts[l.host] }

func (l *Screen) view(host int) { l.host, l.asked = host, engine.Control{} }

func (l *Screen) chooseHost(by int) {
	l.view(pick.Clamp(l.host+by, len(l.state.Hosts)-1))
	l.hostChosen = true
}

// followWork leaves a host that is done or does not answer for one that is at work, unless the user has chosen.
func (l *Screen) followWork() {
	if l.hostChosen || l.atWork(l.host) {
		return
	}
	for host := range l.state.Hosts {
		if l.atWork(host) {
			l.view(host)
			return
		}
	}
}

func (l *Screen) atWork(host int) bool {
	state := l.state.Hosts[host]
	return state.Current >= 0 || l.dueOn(host) >= 0 && state.Phase != bench.Connecting
}

// lanesOn returns the indexes of a host's lanes. Up to its probes, every host has the same jobs and repeats in the same order.
func (l *Screen) lanesOn(host int) (own []int) {
	for i := range l.state.Lanes {
		if l.state.Lanes[i].Host == host {
			own = append(own, i)
		}
	}
	return own
}

// dueOn returns the queued lane that a host will run next, or -1. A probe goes before the others.
func (l *Screen) dueOn(host int) int {
	due := -1
	for _, i := range l.lanesOn(host) {
		if lane := &l.state.Lanes[i]; lane.Phase == bench.Queued && (due < 0 || lane.ProbeOf >= 0) {
			due = i
		}
	}
	return due
}

// hostDevices is nil until the host in view has listed them.
func (l *Screen) hostDevices() []engine.Device {
	if l.inView().Remote {
		return l.inView().Devices
	}
	return l.devices
}

// onHost follows what is said of the host in view, unless there is only this machine.
func (l *Screen) onHost() string {
	if !l.state.NamesHosts() {
		return ""
	}
	return " on " + words.ShortHost(l.inView().Name)
}
