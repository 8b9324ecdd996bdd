package machine

import (
	"cmp"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// NewHosts returns the root model of a watch on other machines. Each has a pane, which its output goes to.
func NewHosts(scripts *bench.Scripts, panes []*watch.Pane) *shell.Model {
	view := &hostsScreen{scripts: scripts, state: scripts.Snapshot()}
	for i, pane := range panes {
		view.outputs = append(view.outputs, &outputPane{program: &watch.Program{Pane: pane}, host: view.state.Machines[i].Name})
	}
	root := shell.New(view)
	root.Quit = view.stop
	return root
}

// hostsScreen has a row for each machine, their curves together, and the readings and output of the chosen one.
type hostsScreen struct {
	scripts *bench.Scripts
	state   bench.ScriptSnapshot
	outputs []*outputPane
	chosen  int
	table   layout.Table
	// fastest is a machine's name, or empty.
	fastest string
	// A stray q must not end hours of training, so the first only warns.
	warning  shell.Notice
	stopping bool
}

func (h *hostsScreen) Title() string { return "Watch" }

func (h *hostsScreen) Update(msg tea.Msg) tea.Cmd {
	if _, tick := msg.(shell.Tick); !tick {
		return nil
	}
	h.state, h.fastest = h.scripts.Snapshot(), ""
	var timed []result.Run
	for i, machine := range h.state.Machines {
		h.outputs[i].facts = scriptFacts(pick.Last(machine.Runs))
		for _, run := range slices.Backward(machine.Runs) {
			if run.Speed() > 0 {
				timed = append(timed, run)
				break
			}
		}
	}
	if comparison := compare.Of(timed); comparison.Fastest != nil {
		h.fastest = comparison.Lanes[comparison.Fastest.Lane].First().Name
	}
	return nil
}

func (h *hostsScreen) stop() tea.Cmd {
	h.stopping, h.warning = true, shell.Notice{}
	h.scripts.Stop()
	return nil
}

func (h *hostsScreen) Keys() keys.Table {
	count := len(h.outputs)
	choose := func(by int) {
		enlarged := h.outputs[h.chosen].enlarged
		h.chosen = (h.chosen + by + count) % count
		h.outputs[h.chosen].enlarged = enlarged
	}
	warn := func() { h.warning = shell.NewNotice(theme.Warning, "Press q again to stop the command on every host.") }
	return slices.Concat(keys.Table{keys.Horizontal("host", "Show another host's readings and output", choose).Unless(count < 2)},
		h.outputs[h.chosen].Keys(), keys.Table{keys.On("q", "", "", keys.Call(warn)).Unless(h.warning.Text() != "")})
}

func (h *hostsScreen) Caption() []string {
	if runs := h.state.Runs(); len(runs) > 0 {
		return []string{theme.Muted.Render(runs[0].Config.Preset)}
	}
	return nil
}

func (h *hostsScreen) View(width, height int) string {
	machine, output := h.state.Machines[h.chosen], h.outputs[h.chosen]
	var remarks []string
	for _, m := range h.state.Machines {
		if m.Error != "" {
			remarks = append(remarks, theme.Prose(theme.Bad, m.Name+": "+m.Error))
		}
	}
	if note := pick.Last(h.state.Notes); note != "" {
		remarks = append(remarks, theme.Prose(theme.Muted, note))
	}
	remarks = append(remarks, results.Findings(result.Run{Findings: machine.Findings})...)
	warning := h.warning.Text()
	if h.stopping {
		warning = theme.Warning.Render("Stopping; waiting for the command to end.")
	}
	body := output.view
	if !output.enlarged {
		body = layout.Rows(layout.Share(1, chartGrid(h.plots(), narrowChart)), layout.Fixed(paneRows(height), output.view))
	}
	return layout.Rows(
		layout.Fixed(min(len(h.outputs)+3, max(height/3, 4)), layout.Box("Hosts", h.rows)), layout.Share(1, body),
		layout.Lines(layout.Wrap(width-2, remarks...), height/5), layout.Lines(warning, 1),
	)(width, height)
}

func (h *hostsScreen) rows(width, height int) string {
	machines := h.state.Machines
	figure := func(title string, drop int, spell func(run *result.Run) string) layout.Column {
		return layout.Column{Title: title, Right: true, Drop: drop, Cell: func(row int) string {
			if runs := machines[row].Runs; len(runs) > 0 {
				return theme.Plain.Render(spell(&runs[len(runs)-1]))
			}
			return ""
		}}
	}
	h.table.Cursor, h.table.Highlight = h.chosen, len(machines) > 1
	return h.table.Show(len(machines),
		layout.Column{Title: "host", Cell: func(row int) string {
			return theme.Lane(row).Bold(true).Render(machines[row].Letter) + " " + theme.Plain.Render(machines[row].Name)
		}},
		layout.Column{Title: "state", Cell: func(row int) string { return h.stage(machines[row]) }},
		figure("time", 2, func(run *result.Run) string { return text.Clock(run.Seconds.Total) }),
		figure("step", 3, func(run *result.Run) string {
			if run.Steps == 0 {
				return text.Missing
			}
			return text.Count(run.Steps)
		}),
		figure("loss", 2, func(run *result.Run) string { return text.Figure(number.Value(run.LastLoss)) }),
		figure("speed", 0, func(run *result.Run) string { return cmp.Or(run.Unit().Speed(run.Speed()), text.Missing) }),
		layout.Column{Drop: 1, Cell: func(row int) string {
			if machines[row].Name != h.fastest {
				return ""
			}
			return theme.Good.Render("fastest")
		}},
		layout.Column{Title: "cost", Right: true, Drop: 4, Cell: func(row int) string { return costSoFar(machines[row].Runs) }},
	)(width, height)
}

func (h *hostsScreen) stage(machine bench.ScriptState) string {
	var repeat string
	if h.state.Repeat > 1 && len(machine.Runs) > 0 {
		repeat = theme.Muted.Render(fmt.Sprintf(" %d/%d", len(machine.Runs), h.state.Repeat))
	}
	switch {
	case machine.Stage == bench.Running:
		return theme.Strong.Render(machine.Stage) + repeat
	case machine.Stage != "":
		return theme.Warning.Render(machine.Stage) + repeat
	case machine.Error != "":
		return theme.Bad.Render("failed") + repeat
	case machine.ExitStatus != 0:
		return theme.Bad.Render(fmt.Sprint("status ", machine.ExitStatus)) + repeat
	}
	return theme.Good.Render("done") + repeat
}

func costSoFar(runs []result.Run) string {
	if len(runs) == 0 || runs[0].Cost == nil {
		return ""
	}
	var sum float64
	for i := range runs {
		sum += compare.CostPerRun(&runs[i])
	}
	return theme.Plain.Render(text.Cost(sum, runs[0].Currency()))
}

// plots is in order of importance.
func (h *hostsScreen) plots() (plots []chart.Plot) {
	chosen := h.state.Machines[h.chosen]
	curves := results.Curves{Front: chosen.Letter, LeastSeconds: window.Least, Empty: "nothing yet"}
	for i, machine := range h.state.Machines {
		for _, run := range machine.Runs {
			if len(run.Series.Training) > 0 {
				curves.Runs = append(curves.Runs, results.Curve{Run: run, Letter: machine.Letter, Color: i})
			}
		}
	}
	if len(curves.Runs) > 0 {
		plots = append(plots, curves.Loss(), curves.Throughput())
	}
	hardware := panels{state: &watch.State{Recent: chosen.Recent, Started: chosen.Started}}
	now := hardware.now()
	charts := []readings.Chart{readings.CPUChart(now.Host)}
	if len(now.GPUs) > 0 {
		utilization, memory, power := readings.GPUCharts(now, usedGPU(pick.Last(chosen.Runs), now))
		charts = []readings.Chart{utilization, memory, power, charts[0]}
	}
	for _, reading := range charts {
		reading.Title += " on " + chosen.Name
		plots = append(plots, hardware.plot(reading, theme.Lane(h.chosen)))
	}
	return plots
}

// usedGPU is the UUID of the first that a run uses, or else of the machine's first.
func usedGPU(run result.Run, now monitor.Sample) string {
	if i := slices.IndexFunc(run.GPUs, func(gpu result.GPU) bool { return gpu.Used }); i >= 0 {
		return run.GPUs[i].UUID
	}
	return now.GPUs[0].UUID
}
