package machine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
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
				screen := &Screen{panels: panels{state: machineState(gpus), traffic: &trafficLog{}}}
				screentest.Use(t, theme.Terminal{ASCII: width%2 == 1})
				styled := screen.View(width, height-2)
				wanted := []string{"Heat."}
				for i := range gpus {
					wanted = append(wanted, fmt.Sprint(71+i, "%"), "83")
				}
				if roomy := width >= 80 && height >= 24; gpus == 0 {
					wanted = append(wanted, "No NVIDIA driver", "CPU")
				} else if roomy {
					wanted = append(wanted, "1410", "thermal", "33%", "22%", "4242", "RAM", "disk", "net", "PCIe")
				}
				drawn := ansi.Strip(styled)
				for _, want := range wanted {
					if !strings.Contains(drawn, want) || strings.Contains(styled, "\x1b[2J") {
						t.Fatalf("%d GPUs at %dx%d lack %q, or let a sequence through:\n%s", gpus, width, height, want, drawn)
					}
				}
			}
		}
	}
}

func TestMachineSamplesOnlyWhileShown(t *testing.T) {
	screen := &Screen{ctx: t.Context()}
	commands := screen.Update(shell.Shown{Screen: screen})().(tea.BatchMsg)
	metering := make(chan tea.Msg)
	go func() { metering <- commands[0]() }()
	screen.Update(commands[1]())
	watcher := screen.visit.watcher
	if screen.now().Host.MemoryTotalBytes == nil {
		t.Error("the screen has no reading")
	}
	screen.Update(shell.Shown{Screen: &Screen{}})
	select {
	case <-watcher.Done():
		<-metering
	case <-time.After(30 * time.Second):
		t.Error("sampling goes on")
	}
}

func TestMachineShowsTrafficAndFitsEverySize(t *testing.T) {
	rates := func(in, out float64) monitor.Rates {
		return monitor.Rates{InBytesPerSecond: new(in * (1 << 20)), OutBytesPerSecond: new(out * (1 << 20))}
	}
	screen := &Screen{panels: panels{traffic: &trafficLog{}, state: machineState(2), chosen: 1}}
	screen.traffic.Store(&[]trafficReading{{Traffic: monitor.Traffic{Disk: rates(1, 2), Network: rates(3, 4), PCIe: []monitor.Rates{rates(5, 6), rates(7, 8)}}}})
	root := shell.New(screen)
	screentest.Expect(t, screentest.Frame(root, 80, 24), `disk read 1.00 MiB/s write 2.00`, `net +in 3.00 MiB/s out 4.00`, `PCIe in 7.00 MiB/s out 8.00`)
	screentest.Expect(t, screentest.Frame(root, 200, 55), `71%.* 5.00 MiB/s +6.00 MiB/s`, `PCIe ─+ in 7.00`, `Disk ─+ read 1.00`, `Network ─+ in 3.00`)
	screen.chosen = 0
	rapid.Check(t, func(t *rapid.T) {
		screen.state = machineState(rapid.SampledFrom([]int{0, 1, 8, 16}).Draw(t, "gpus"))
		screentest.Fits(t, root)
	})
}
