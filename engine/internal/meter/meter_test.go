package meter

import (
	"math"
	"testing"
	"time"
)

// simulate runs steps of 10 samples, each taking what stepTime says for its start.
func simulate(length time.Duration, stepTime func(now time.Duration) time.Duration) (*Meter, Reading) {
	var mark Mark
	m := New(mark)
	for mark.Time < length {
		mark.Time += stepTime(mark.Time)
		mark.Steps, mark.Samples = mark.Steps+1, mark.Samples+10
		if m.Due(mark.Time) {
			m.Add(mark)
		}
	}
	return m, m.Read(mark)
}

func slowUntil(end, slow time.Duration) func(time.Duration) time.Duration {
	return func(now time.Duration) time.Duration {
		if now < end {
			return slow
		}
		return 10 * time.Millisecond
	}
}

func TestWarmUpIsLeftOut(t *testing.T) {
	for name, c := range map[string]struct {
		stepTime    func(time.Duration) time.Duration
		least, most time.Duration // of warm-up
	}{
		"none but the first step": {slowUntil(0, 0), 10 * time.Millisecond, 10 * time.Millisecond},
		"a long first step":       {slowUntil(1, 9*time.Second), 9 * time.Second, 9 * time.Second},
		"clocks that ramp up":     {slowUntil(time.Second, 30*time.Millisecond), 900 * time.Millisecond, 1600 * time.Millisecond},
		"a full prefetch queue":   {slowUntil(200*time.Millisecond, time.Millisecond), 190 * time.Millisecond, 400 * time.Millisecond},
	} {
		_, r := simulate(30*time.Second, c.stepTime)
		if math.Abs(r.Steady.Rate()-1000) > 2 || r.WarmUp.Time < c.least || r.WarmUp.Time > c.most || math.Abs(r.Drift) > 0.005 {
			t.Errorf("%s: %.1f a second after %v, drifting by %.3f", name, r.Steady.Rate(), r.WarmUp.Time, r.Drift)
		}
	}
}

func TestALastingChangeIsDriftNotWarmUp(t *testing.T) {
	_, r := simulate(60*time.Second, slowUntil(30*time.Second, 5*time.Millisecond))
	if r.WarmUp.Time > 6*time.Second || r.Drift > -0.35 || r.Drift < -0.51 {
		t.Errorf("warm-up %v, drift %.2f", r.WarmUp.Time, r.Drift)
	}
}

func TestShortRuns(t *testing.T) {
	if rate := New(Mark{}).Read(Mark{}).Steady.Rate(); !math.IsNaN(rate) {
		t.Errorf("no step gave %v", rate)
	}
	if _, r := simulate(1, slowUntil(1, time.Second)); r.Steady.Rate() != 10 || !math.IsNaN(r.Drift) {
		t.Errorf("one step gave %+v", r)
	}
	if _, r := simulate(time.Second+1, slowUntil(1, time.Second)); r.Steady.Rate() != 1000 || r.Steady.Steps != 1 {
		t.Errorf("two steps gave %+v", r)
	}
}

func TestADayNeedsFewMarks(t *testing.T) {
	if m, _ := simulate(24*time.Hour, slowUntil(0, 0)); len(m.marks) > 50 {
		t.Errorf("%d marks", len(m.marks))
	}
}

func TestLatencyPercentiles(t *testing.T) {
	for _, steps := range []int64{101, 1_010_000} {
		var l Latencies
		l.Add(0, time.Hour)
		for step := range steps {
			l.Add(step+1, time.Duration(step%101+1)*time.Second)
		}
		if median, p99 := l.Seconds(0.5, 1), l.Seconds(0.99, 1); median != 51 || p99 < 100 || p99 > 101 || len(l.kept) > latencyCapacity {
			t.Errorf("%d steps: median %v, p99 %v, %d kept", steps, median, p99, len(l.kept))
		}
		if none := l.Seconds(0.5, steps+1); !math.IsNaN(none) {
			t.Errorf("no steps gave %v", none)
		}
	}
}
