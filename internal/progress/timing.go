package progress

import (
	"math"
	"slices"
)

const (
	// Updates that come closer than burstGap apart form one stretch, for up to longestStretch.
	burstGap       = 0.02
	longestStretch = 0.1
	// A stretch is a burst if it has leastBurst updates, which all came in the last burstShare of its time.
	leastBurst = 3
	burstShare = 0.1

	mostStretches = 400
	mostStated    = 128

	// Start-up is the first warmUpShare of the count, up to mostWarmUp, and then for as long as steps take slowStart times as long as later.
	warmUpShare = 0.1
	mostWarmUp  = 100
	slowStart   = 1.25
	// leastTimed is the fewest seconds that give a speed.
	leastTimed = 0.2
)

// A stretch is the updates since the one before. Only the last one's time of arrival is believed:
// a buffer is sent on when a line fills it, so that is when the last line was printed, and not the others.
type stretch struct {
	// from and to are counts, and seconds is the time at the end.
	from, to, seconds float64
	// timed is the part of it that was spent on training alone.
	timed        work
	lossSum      float64
	losses, size int
}

type work struct{ count, seconds float64 }

func (w work) plus(more work) work { return work{w.count + more.count, w.seconds + more.seconds} }
func (w work) speed() float64      { return w.count / w.seconds }

func (s stretch) merge(later stretch) stretch {
	return stretch{s.from, later.to, later.seconds, s.timed.plus(later.timed), s.lossSum + later.lossSum, s.losses + later.losses, s.size + later.size}
}

// timing turns a counter's advances into a speed and curves, in bounded memory.
type timing struct {
	// Each of the stretches is 1<<halvings of those that were closed.
	stretches []stretch
	halvings  int

	// open is still taking updates. It has had so many, since a time.
	open    stretch
	updates int
	since   float64
	// interrupted says that the open stretch had other work in it, and paused that the next update's has.
	interrupted, paused bool
	inBursts            bool
	// stated has the latest times of a step by the script's own clock.
	stated []float64
}

func (t *timing) add(seconds, count, stepSeconds float64) {
	gap := seconds - t.open.seconds
	if t.updates > 0 && (gap >= burstGap || gap > 0 && (t.paused || t.open.seconds-t.since >= longestStretch)) {
		t.close()
	}
	if t.updates == 0 {
		t.since = seconds
	}
	if stepSeconds > 0 && !t.paused {
		t.stated = append(t.stated[max(len(t.stated)+1-mostStated, 0):], stepSeconds)
	}
	t.open.to, t.open.seconds, t.interrupted, t.paused = count, seconds, t.interrupted || t.paused, false
	t.updates++
}

// pause says that the script has done something other than train. Where that is told in a burst, it was before the burst came.
func (t *timing) pause(seconds float64) {
	t.paused, t.interrupted = true, t.interrupted || t.updates >= leastBurst && seconds == t.open.seconds
}

func (t *timing) addLoss(value float64) {
	t.open.lossSum += value
	t.open.losses++
}

func (t *timing) isBurst() bool {
	before := 0.0
	if n := len(t.stretches); n > 0 {
		before = t.stretches[n-1].seconds
	}
	return t.updates >= leastBurst && t.open.seconds-t.since <= burstShare*(t.open.seconds-before)
}

// closed is the open stretch as it would be if nothing more came.
func (t *timing) closed() stretch {
	s := t.open
	s.size = 1
	if n := len(t.stretches); n > 0 && !t.interrupted {
		s.timed = work{s.to - s.from, s.seconds - t.stretches[n-1].seconds}
	}
	return s
}

func (t *timing) close() {
	s := t.closed()
	t.inBursts, t.open, t.updates, t.interrupted = t.isBurst(), stretch{from: s.to}, 0, false
	if last := len(t.stretches) - 1; last >= 0 && t.stretches[last].size < 1<<t.halvings {
		t.stretches[last] = t.stretches[last].merge(s)
		return
	}
	if len(t.stretches) == mostStretches {
		for i := range mostStretches / 2 {
			t.stretches[i] = t.stretches[2*i].merge(t.stretches[2*i+1])
		}
		t.stretches = t.stretches[:mostStretches/2]
		t.halvings++
	}
	t.stretches = append(t.stretches, s)
}

func (t *timing) buffered() bool { return t.inBursts || t.isBurst() }

// all includes the open stretch. The last of the bursts is not timed, as it may have waited for the script to end.
func (t *timing) all() []stretch {
	last := t.closed()
	if t.buffered() {
		last.timed = work{}
	}
	return append(slices.Clip(t.stretches), last)
}

// steady is the work after start-up.
func steady(stretches []stretch, origin float64) work {
	warm := origin + min(warmUpShare*(stretches[len(stretches)-1].to-origin), mostWarmUp)
	timed := slices.DeleteFunc(slices.Clone(stretches), func(s stretch) bool { return s.timed.seconds == 0 || s.from <= origin || s.from < warm })
	sum := func(stretches []stretch) (all work) {
		for _, s := range stretches {
			all = all.plus(s.timed)
		}
		return all
	}
	half, start := len(timed)/2, 0
	for later := sum(timed[half:]).speed(); start < half && timed[start].timed.speed()*slowStart < later; {
		start++
	}
	return sum(timed[start:])
}

// statedSpeed is by the script's own clock, over the later half of what it said, or NaN.
func (t *timing) statedSpeed() float64 {
	var sum float64
	later := t.stated[len(t.stated)/2:]
	for _, seconds := range later {
		sum += seconds
	}
	if len(later) == 0 {
		return math.NaN()
	}
	return float64(len(later)) / sum
}
