package checks

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
)

// machine has a last GPU whose power is capped. With a stage, it is half way through its check.
func machine(name, stage string, gpus int) bench.CheckState {
	state := bench.CheckState{Stage: stage, Done: 0.5, Run: result.Run{ID: name, Name: name, Status: engine.Finished, Config: engine.Config{Mode: result.CheckMode}}}
	items := []result.Check{{Name: "disk-read", Status: result.Skipped, Why: result.NotReached}}
	for gpu := range gpus {
		item := result.Check{Name: "power-limit", GPU: &gpu, Value: new(400.0), Expected: new(400.0), Unit: "W", Basis: "default: " + name, Status: result.OK}
		if gpu == gpus-1 {
			item.Value, item.Status, item.Why, item.Next = new(200.0), result.Fail, "It is capped.", "Lift it."
		}
		items = append(items, item)
		state.Latest.GPUs = append(state.Latest.GPUs, monitor.GPU{TemperatureCelsius: new(70.0 - float64(gpu))})
	}
	if stage != "" {
		state.Run.Status = engine.Stopped
	}
	state.Run.SetChecks(items)
	return state
}

func showing(machines ...bench.CheckState) *shell.Model {
	screen := New(nil, nil)
	screen.take(bench.CheckSnapshot{Machines: machines, Busy: machines[0].Stage != ""})
	return shell.New(screen)
}

func TestACheckUnderWayShowsItsFailuresButNoVerdict(t *testing.T) {
	frame := screentest.Frame(showing(machine("vm", "sustained load", 3)), 80, 24)
	screentest.Expect(t, frame, `vm +━+─+ +50% +sustained load +70°C`, `fail +GPU 2, power-limit: It is capped`,
		`(?s)GPUs 0, 1 .*ok +power-limit +400 W +400 W +default.*GPU 2 .*fail +power-limit +200 W.*Host .*· +disk-read`, `s stop`)
	if regexp.MustCompile("Failed on|skipped|stopped|export").MatchString(frame) {
		t.Errorf("the check seems to have ended:\n%s", frame)
	}
}

func TestTheVerdictComesFirst(t *testing.T) {
	root := showing(machine("vm", "", 1))
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Result.*\n│ Failed on 1 item`, `skipped +disk-read`, `e export`)
	screentest.Press(root, "enter")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Check a machine`)

	root = showing(machine("left", "", 0), machine("right", "", 2))
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Failed: B \(right\)`, `A · left +B · right`, `power-limit +n/a +fail 200 W`)
}

func TestTheFormIsACheckCommand(t *testing.T) {
	var got []string
	screen := New(map[string]string{"no-history": "true", "device": "cpu,cuda", "duration": "5s", "price": "2"}, func(arguments []string) (*bench.Checks, error) {
		got = arguments
		return nil, errors.New("not so")
	})
	root := shell.New(screen)
	screentest.Press(root, "8", "xH100", "enter", "down", "down", "right", "down", "space", "-a b", "enter")
	_, start := root.Update(screentest.Key("enter"))
	root.Update(start())
	if want := []string{"--duration=5m", "--expect=8xH100", "--no-history=true", "--path=-a b", "--price=2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Sold as +8xH100`, `Price +\$2\.00 an hour`, `Not so\.`)
}

func TestARefusalLeadsBackToTheForm(t *testing.T) {
	refused := bench.CheckState{Refused: true, Remote: true, Run: result.Run{Name: "far", Error: new("no such folder")}}
	screentest.Expect(t, screentest.Frame(showing(refused), 80, 24), `Check a machine`, `On far: no such folder`)
	screentest.Expect(t, screentest.Frame(showing(machine("vm", "", 1), refused), 80, 24), `Failed on 1 item`, `On far: no such folder`)
}

func TestItFitsEverySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scene, stage := screentest.AnyScene.Draw(t, "scene"), rapid.SampledFrom([]string{"", "copies"}).Draw(t, "stage")
		var machines []bench.CheckState
		for i := range 1 + scene.Remotes {
			machines = append(machines, machine(fmt.Sprint(scene.Name, i), stage, scene.GPUs))
		}
		root := showing(machines...)
		screentest.Press(root, rapid.SampledFrom([][]string{{"end"}, {"e"}, {"enter"}, {"enter", "space", scene.Name}}).Draw(t, "keys")...)
		screentest.Fits(t, root)
	})
}
