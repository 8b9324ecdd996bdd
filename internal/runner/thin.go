package runner

import (
	"cmp"
	"sync"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
)

// SingleEpochs is how many epochs a record lists one by one. With more, neighbours are joined.
const SingleEpochs = 1000

// Thinned passes reports on, but once a job is past SingleEpochs it joins the
// routine events between two samples. A tiny dataset makes tens of thousands a
// second, and sending each would slow the job and overrun the link.
func Thinned(report func(Report)) func(Report) {
	return (&thinner{pass: report, epochs: map[int]int{}}).take
}

type thinner struct {
	pass   func(Report)
	mutex  sync.Mutex
	epochs map[int]int // by task
	// ended is held up to the latest epoch's end, so that its score keeps its totals, and since is what followed.
	ended, since Report
}

func (t *thinner) take(r Report) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	holds := isRoutine(r.Event) && t.epochs[r.Task] >= SingleEpochs
	if !holds || r.Task != cmp.Or(t.ended.Task, t.since.Task) {
		for _, held := range []Report{t.ended, t.since} {
			if held.Event != nil {
				t.pass(held)
			}
		}
		t.ended, t.since = Report{}, Report{}
	}
	endsEpoch := r.Event != nil && r.Event.Epoch != nil
	if endsEpoch {
		t.epochs[r.Task]++
	}
	switch {
	case !holds:
		t.pass(r)
	case endsEpoch:
		t.ended, t.since = join(t.ended, join(t.since, r)), Report{}
	default:
		t.since = join(t.since, r)
	}
}

func isRoutine(e *engine.Event) bool {
	return e != nil && (e.Phase == engine.Running || e.Phase == engine.Evaluating) && e.Setup == nil && e.Data == nil && e.Declined == ""
}

func join(earlier, later Report) Report {
	if earlier.Event == nil {
		return later
	}
	a, b := earlier.Event, *later.Event
	if a.Interval != nil && b.Interval != nil {
		b.Interval = new(joinIntervals(*a.Interval, *b.Interval))
	}
	if a.Epoch != nil && b.Epoch != nil {
		b.Epoch, later.EarlierEpochs = new(JoinEpochs(*a.Epoch, *b.Epoch)), earlier.EarlierEpochs+1
	}
	b.Interval, b.Score = cmp.Or(b.Interval, a.Interval), cmp.Or(b.Score, a.Score)
	b.Writing = cmp.Or(b.Writing, a.Writing)
	later.Event = &b
	return later
}

func joinIntervals(a, b engine.Interval) engine.Interval {
	return engine.Interval{
		Samples: a.Samples + b.Samples, Seconds: a.Seconds + b.Seconds, InputWaitSeconds: a.InputWaitSeconds + b.InputWaitSeconds,
		Loss: meanOf(a.Loss, a.Samples, b.Loss, b.Samples), Accuracy: meanOf(a.Accuracy, a.Samples, b.Accuracy, b.Samples),
	}
}

// JoinEpochs returns two epochs as one, with the later one's test score.
func JoinEpochs(a, b engine.Epoch) engine.Epoch {
	b.Loss, b.Accuracy = meanOf(a.Loss, a.Samples, b.Loss, b.Samples), meanOf(a.Accuracy, a.Samples, b.Accuracy, b.Samples)
	b.Seconds, b.Samples = a.Seconds+b.Seconds, a.Samples+b.Samples
	return b
}

// meanOf weighs two figures by their samples, and leaves out one that is missing.
func meanOf(a *float64, aSamples int64, b *float64, bSamples int64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return number.Of((*a*float64(aSamples) + *b*float64(bSamples)) / float64(aSamples+bSamples))
}
