package runner

import (
	"math"
	"testing"

	"gpubench-tui/engine"
)

func TestThinningKeepsEverySumAndTheFirstEpochs(t *testing.T) {
	const epochs, samplesEach = 20 * SingleEpochs, 10
	var got []Report
	report := Thinned(func(r Report) { got = append(got, r) })
	for n := 1; n <= epochs; n++ {
		loss, totals := new(float64(n)), engine.Totals{Samples: int64(n) * samplesEach}
		for i, event := range []engine.Event{
			{Phase: engine.Running, Interval: &engine.Interval{Samples: samplesEach, Seconds: 1, Loss: loss}},
			{Phase: engine.Evaluating},
			{Phase: engine.Evaluating, Score: &engine.Score{Loss: loss}},
			{Phase: engine.Evaluating, Epoch: &engine.Epoch{Samples: samplesEach, Seconds: 1, Loss: loss}},
		} {
			event.Totals = totals
			if report(Report{Task: 1, Event: &event}); (4*n+i)%4001 == 0 {
				report(Report{Note: string(event.Phase)}) // as a sample would come
			}
		}
	}
	report(Report{Task: 1, Event: &engine.Event{Phase: engine.Ended, End: &engine.End{}}})

	var phase engine.Phase
	var ended int
	var intervalSeconds, intervalLoss, epochLoss float64
	for _, r := range got {
		e := r.Event
		if e == nil {
			if r.Note != string(phase) {
				t.Errorf("a sample from %s came in %s", r.Note, phase)
			}
			continue
		}
		if phase = e.Phase; e.Interval != nil {
			intervalSeconds += e.Interval.Seconds
			intervalLoss += *e.Interval.Loss * float64(e.Interval.Samples) / samplesEach
		}
		if e.Score != nil && *e.Score.Loss*samplesEach != float64(e.Totals.Samples) {
			t.Errorf("the score of epoch %v came after %d samples", *e.Score.Loss, e.Totals.Samples)
		}
		if e.Epoch != nil {
			if ended < SingleEpochs && r.EarlierEpochs > 0 || e.Epoch.Seconds != float64(1+r.EarlierEpochs) {
				t.Errorf("after epoch %d, %d more were joined into %+v", ended, r.EarlierEpochs, e.Epoch)
			}
			ended += 1 + r.EarlierEpochs
			epochLoss += *e.Epoch.Loss * float64(e.Epoch.Samples) / samplesEach
		}
	}
	const loss = epochs * (epochs + 1) / 2
	if ended != epochs || intervalSeconds != epochs || !(math.Abs(intervalLoss-loss)+math.Abs(epochLoss-loss) < 1) {
		t.Errorf("got %d epochs and %v s, with the losses %v and %v", ended, intervalSeconds, intervalLoss, epochLoss)
	}
	if len(got) > 4*SingleEpochs+100 || phase != engine.Ended {
		t.Errorf("%d reports passed, the last in %s", len(got), phase)
	}
}
