package bench

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/runner"
)

func TestTheCostSoFarGoesOnBetweenEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var snapshot Snapshot
		add := func(phase engine.Phase, seconds float64, perHour *float64) {
			l := &lane{Lane: Lane{Phase: phase}, heardAt: time.Now(), label: runner.Label{PricePerHour: perHour, Currency: "€"}}
			l.training.run.Seconds.Total = seconds
			time.Sleep(2 * time.Second)
			snapshot.Lanes = append(snapshot.Lanes, l.view(&host{}))
		}
		add(engine.Running, 100, nil)
		if amount, _ := snapshot.CostSoFar(); !math.IsNaN(amount) {
			t.Errorf("without a price, it has cost %v", amount)
		}
		add(engine.Running, 10, new(3600.0))
		add(engine.Paused, 5, new(7200.0))
		add(Queued, 0, new(3600.0))
		if amount, currency := snapshot.CostSoFar(); amount != 12+10 || currency != "€" {
			t.Errorf("it has cost %v %s", amount, currency)
		}
	})
}
