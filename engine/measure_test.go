package engine

import (
	"math"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
)

func TestMemoryBandwidthHasItsFirstAndLastRates(t *testing.T) {
	if !emulator.Inside(t, 1, emulator.Card("a100")...) {
		return
	}
	m, err := Measure(t.Context(), Probe{Kind: MemoryBandwidth, GPUs: []string{"cuda:0"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, rate := range []float64{m.FirstPerSecond, m.LastPerSecond} {
		if !(math.Abs(rate/m.PerSecond-1) < 0.05) {
			t.Errorf("a card of steady bandwidth gave %+v", m)
		}
	}
}

func TestAProbeInAnUnknownPrecisionIsRefused(t *testing.T) {
	_, err := Measure(t.Context(), Probe{Kind: MultiplyLoop, Precision: "half", GPUs: []string{"cuda:0"}})
	if err == nil || !strings.Contains(err.Error(), `"half"; choose among [fp32 `) {
		t.Errorf("got %v", err)
	}
}
