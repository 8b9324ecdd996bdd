package bench

import (
	"math"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// Snapshot is a session's state at one moment. Nothing in it changes afterwards.
type Snapshot struct {
	Lanes []Lane
	Hosts []HostState
	// Current and Recent are those of the first host. The tui package exposes them, so they are kept.
	Current int
	Recent  []Moment
	// Busy is set while any lane is running or queued.
	Busy bool
	// Paused is what was asked for; a lane's Phase says when it has taken effect.
	Paused bool
	// Notes say what was done to the hosts, and how they differ. The list only grows.
	Notes []string
	// KeepError is the latest failure to keep a run that has ended.
	KeepError error
}

// HostState is one machine's part of a Snapshot.
type HostState struct {
	Name   string
	Remote bool
	// Devices is nil for this machine, and Threads is a job's default. Both wait for the host's answer.
	Devices []engine.Device
	Threads int
	// Phase and Loading say what comes before its next lane, if anything does.
	Phase   engine.Phase
	Loading *engine.Loading
	// Current is the index of the lane that has the machine, or -1.
	Current int
	// Recent holds the samples of the last few minutes of work, oldest first.
	Recent []Moment
}

// Moment is one sample, with the index of the lane that had the machine, or -1.
type Moment struct {
	monitor.Sample
	Lane int
	// Segments counts those that the lane had begun.
	Segments int
	// Seconds is on a clock that starts with the host's first sample, and stands while it is idle.
	Seconds float64
}

// Runs returns the results of the lanes that have begun.
func (s Snapshot) Runs() []result.Run {
	var runs []result.Run
	for _, lane := range s.Lanes {
		if lane.Phase != Queued && lane.Phase != Dropped {
			runs = append(runs, lane.Run)
		}
	}
	return runs
}

// CostSoFar is what the lanes on the hosts that have a price have cost up to now, for text.Cost. It is NaN if none has one.
func (s Snapshot) CostSoFar() (amount float64, currency string) {
	priced := false
	for _, lane := range s.Lanes {
		if cost := lane.Run.Cost; cost != nil {
			priced, currency = true, cost.Currency
			if cost.Run != nil {
				amount += *cost.Run
			}
		}
	}
	if !priced {
		return math.NaN(), ""
	}
	return amount, currency
}

// NamesHosts says whether a lane's machine cannot go without saying.
func (s Snapshot) NamesHosts() bool {
	return slices.ContainsFunc(s.Hosts, func(h HostState) bool { return h.Remote })
}

// Amount returns the way to spell the figures of a Loading in a phase.
func Amount(phase engine.Phase) func(int64) string {
	if phase == engine.Downloading || phase == Copying {
		return func(bytes int64) string { return text.Bytes(float64(bytes)) }
	}
	return text.Count[int64]
}

// Snapshot returns the state of every lane and host.
func (s *Session) Snapshot() Snapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	snapshot := Snapshot{Busy: s.busy(), Paused: s.paused, Notes: slices.Clip(s.notes), KeepError: s.keepErr}
	for _, h := range s.hosts {
		snapshot.Hosts = append(snapshot.Hosts, HostState{
			Name: h.Name, Remote: h.Dial != nil, Devices: h.identity.Devices, Threads: h.identity.Threads,
			Phase: h.phase, Loading: h.loading, Current: s.current(h), Recent: slices.Clip(h.recent),
		})
	}
	for _, l := range s.lanes {
		view := l.view(s.hosts[l.Host])
		if view.ProbeOf >= 0 {
			view.ProjectedSeconds = number.Of(snapshot.Lanes[view.ProbeOf].finalSamples() / number.Value(view.Run.SamplesPerSecond))
		}
		snapshot.Lanes = append(snapshot.Lanes, view)
	}
	snapshot.Current, snapshot.Recent = snapshot.Hosts[0].Current, snapshot.Hosts[0].Recent
	return snapshot
}

// finalSamples is how many a lane will have done at its end, or NaN.
func (l Lane) finalSamples() float64 {
	samples, segments := float64(l.Run.Samples), l.Run.Segments
	switch {
	case l.Phase == engine.Ended:
		return samples
	case l.Setup.Limits.Duration > 0 && len(segments) > 1: // the time left goes at the new speed
		return samples + number.Value(l.RemainingSeconds)*number.Value(segments[len(segments)-1].SamplesPerSecond)
	}
	return samples / number.Value(l.Done)
}
