package live

import (
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/screentest"
)

func TestAModelOfCharactersShowsWhatItWrites(t *testing.T) {
	scene := screentest.Training(1, 1)
	scene.Name, scene.Unit = "soft\x1b[2J", result.Tokens
	for _, size := range [][2]int{{80, 24}, {120, 40}} {
		frame := screentest.Frame(rootOf(scene), size[0], size[1])
		screentest.Expect(t, frame, `╭ Loss`, `╭ GPU utilization`, `╭ Writing`, `│ soft\\x1b\[2J +│`, `5,000 tokens/s`, `context 100`)
		if strings.Contains(frame, "samples") || strings.Contains(frame, "augmentation") {
			t.Error(frame)
		}
	}
}

func TestGenerationHasNoLossChart(t *testing.T) {
	scene := screentest.Training(1, 1)
	scene.Unit = result.GeneratedTokens
	for phase, want := range map[engine.Phase]string{engine.Running: `generating`, engine.Ended: `Generated text`} {
		scene.Phase = phase
		frame := screentest.Frame(rootOf(scene), 140, 40)
		if screentest.Expect(t, frame, want, `╭ Throughput`, `50.0 tokens/s`); strings.Contains(frame, "Loss") || strings.Contains(frame, "Accuracy") {
			t.Error(frame)
		}
	}
}

func TestKeysThatATransformerHasNoUseForSaySo(t *testing.T) {
	scene := screentest.Training(1, 1)
	scene.Unit = result.Tokens
	_, screen := liveOf(scene)
	for want, key := range map[string]func() error{"no augmentation": screen.nextAugment, "one input pipeline": screen.nextPipeline} {
		if err := key(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLanesOfOtherUnitsHaveNoRatio(t *testing.T) {
	scene := screentest.Training(1, 4)
	_, screen := liveOf(scene)
	if screen.baselineOf(3) != 0 {
		t.Fatal("the last lane is not held against the first")
	}
	scene.Unit = result.GeneratedTokens
	if screen.state.Lanes[3] = scene.Lane(3); screen.baselineOf(3) != -1 {
		t.Error("generated tokens are held against samples")
	}
}
