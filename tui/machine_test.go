package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

func machineState(gpus int) *watch.State {
	sample := monitor.Sample{Host: monitor.Host{CPUPercent: new(50.0), CorePercents: make([]float64, 96)}}
	for i := range gpus {
		sample.GPUs = append(sample.GPUs, monitor.GPU{
			Index: i, Name: "H100\x1b[2J", UtilizationPercent: new(float64(71 + i)), TemperatureCelsius: new(83.0), SMClockMegahertz: new(1410.0),
			SMActivityPercent: new(33.0), TensorActivityPercent: new(22.0), ThrottleReasons: []string{"thermal"},
			Processes: []monitor.GPUProcess{{PID: 4242, Name: "python"}},
		})
	}
	if gpus == 0 {
		sample.GPUError = new("no NVIDIA driver; install it")
	}
	later := sample
	later.Time = sample.Time.Add(time.Second)
	return &watch.State{Recent: []monitor.Sample{sample, later}, Findings: []result.Finding{{Kind: "throttled", Why: "Heat.", Next: "Cool it."}}}
}

func TestMachineShowsEveryGPUAtEverySize(t *testing.T) {
	for _, gpus := range []int{0, 1, 8} {
		for _, width := range []int{40, 41, 57, 69, 70, 80, 121, 300} {
			for _, height := range []int{12, 13, 15, 19, 24, 37, 80} {
				screen := &machineScreen{panels: machinePanels{state: machineState(gpus)}}
				c := canvas.New(width, height-2, theme.Theme{ASCII: width%2 == 1})
				screen.draw(c)
				wanted := []string{"Heat."}
				for i := range gpus {
					wanted = append(wanted, fmt.Sprint(71+i, "%"), "83")
				}
				if roomy := width >= 80 && height >= 24; gpus == 0 {
					wanted = append(wanted, "No NVIDIA driver", "CPU")
				} else if roomy {
					wanted = append(wanted, "1410", "thermal", "33%", "22%", "4242", "RAM")
				}
				drawn := ansi.Strip(c.String())
				for _, want := range wanted {
					if !strings.Contains(drawn, want) || strings.Contains(c.String(), "\x1b[2J") {
						t.Fatalf("%d GPUs at %dx%d lack %q, or let a sequence through:\n%s", gpus, width, height, want, drawn)
					}
				}
			}
		}
	}
}

func TestMachineSamplesOnlyWhileShown(t *testing.T) {
	screen := &machineScreen{ctx: t.Context()}
	screen.update(screen.update(shownMsg{screen})())
	watcher := screen.visit.watcher
	if screen.panels.now().Host.MemoryTotalBytes == nil {
		t.Error("the screen has no reading")
	}
	screen.update(shownMsg{&machineScreen{}})
	select {
	case <-watcher.Done():
	case <-time.After(30 * time.Second):
		t.Error("sampling goes on")
	}
}
