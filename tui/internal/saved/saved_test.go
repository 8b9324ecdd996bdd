package saved

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
)

func listOf(runs []result.Run) (*shell.Model, *Screen) {
	screen := &Screen{}
	screen.Update(listedMsg{runs: runs, cells: cellsOf(runs)})
	return shell.New(screen), screen
}

func TestTheListFitsEverySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root, _ := listOf(screentest.AnyScene.Draw(t, "scene").Snapshot().Runs())
		screentest.Press(root, rapid.SampledFrom([][]string{{"space", "end"}, {"d"}, {"/", "since=名"}, {"/", "none", "enter"}}).Draw(t, "keys")...)
		screentest.Fits(t, root)
	})
}

func threeRuns() (runs []result.Run) {
	for i, job := range [][3]string{{"mnist", "alpha", "NVIDIA H100"}, {"sensor", "alpha", "NVIDIA T4"}, {"mnist", "beta", "NVIDIA T4"}} {
		runs = append(runs, result.Run{
			ID: fmt.Sprint("id", i), Name: job[1], Started: time.Now().AddDate(0, 0, -3*i), Status: engine.Finished, SamplesPerSecond: new(100.0),
			Config: engine.Config{Preset: job[0], Device: "cuda:0"}, Device: engine.Device{Model: job[2]},
		})
	}
	return runs
}

func TestFilters(t *testing.T) {
	for typed, want := range map[string][]int{
		"preset=MNIST": {0, 2}, "name=alpha": {0, 1}, "name=alp": nil, "since=4d": {0, 1}, "t4": {1, 2}, "t4 preset=mnist": {2}, "since=soon": {0, 1, 2},
	} {
		root, screen := listOf(threeRuns())
		if screentest.Press(root, "/", typed, "enter"); !slices.Equal(screen.shown, want) {
			t.Errorf("%s shows %v, want %v", typed, screen.shown, want)
		}
		if frame := screentest.Frame(root, 80, 24); strings.Contains(frame, "is not a time") != (typed == "since=soon") {
			t.Errorf("%s shows:\n%s", typed, frame)
		}
		screentest.Press(root, "esc")
		screentest.Expect(t, screentest.Frame(root, 80, 24), `(?s) GPU .*H100.*T4.*T4`)
	}
}

func TestANarrowListKeepsWhatTellsRunsApart(t *testing.T) {
	runs := threeRuns()
	for i := range runs {
		runs[i].Name, runs[i].Config.Preset, runs[i].Device.Model = fmt.Sprint("root@203.0.113.105:2200", i), "resnet-50", "NVIDIA A100-SXM4-80GB"
	}
	runs[2].Status = engine.Failed
	root, _ := listOf(runs)
	screentest.Expect(t, screentest.Frame(root, 80, 24), `(?s):22000 .*finished.*:22001 .*finished.*:22002 .*failed`)
}

func TestDeletionAsksFirstAndSparesWhatIsHidden(t *testing.T) {
	screentest.UseEmptyHome(t)
	for _, run := range threeRuns() {
		if err := history.Save(run); err != nil {
			t.Fatal(err)
		}
	}
	screen := &Screen{}
	root := shell.New(screen)
	root.Update(listRuns())
	screentest.Press(root, "space", "down", "space", "down", "space", "/", "mnist", "enter", "d")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Delete 2 runs for good\?`, `y delete  n keep`)
	if _, command := root.Update(screentest.Key("enter")); command != nil || screen.doomed != nil {
		t.Fatal("a key other than y did not keep the runs")
	}
	screentest.Press(root, "d")
	for _, command := root.Update(screentest.Key("y")); command != nil; {
		command = screen.Update(command())
	}
	if left, err := history.List(); err != nil || len(left.Runs) != 1 || left.Runs[0].Config.Preset != "sensor" {
		t.Errorf("history has %v (%v)", left.Runs, err)
	}
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Deleted 2 runs\.`, `0 of 1 run`)
}
