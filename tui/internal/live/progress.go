package live

import (
	"cmp"
	"math"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// preparing says whether a lane is the next of a host that is getting ready, whose doings it then shows.
func (l *Screen) preparing(index int) bool {
	host := l.state.Lanes[index].Host
	phase := l.state.Hosts[host].Phase
	return phase != "" && phase != engine.Ended && l.state.NamesHosts() && index == l.dueOn(host)
}

func (l *Screen) laneState(index int) string {
	lane := l.state.Lanes[index]
	host := l.state.Hosts[lane.Host]
	if l.preparing(index) {
		lane.Phase = host.Phase
	}
	return phaseName(lane, l.state.Paused && index == host.Current)
}

// progress returns how much of a lane's bar is full, and the figures that follow it.
func (l *Screen) progress(index int) (share float64, figures []string) {
	lane := l.state.Lanes[index]
	switch host := l.state.Hosts[lane.Host]; {
	case l.preparing(index) && host.Loading != nil:
		return loadingProgress(host.Phase, *host.Loading)
	case l.preparing(index) || lane.Phase == engine.SettingUp && lane.Loading == nil:
		return 0, []string{shell.Spinner()}
	}
	return laneProgress(lane)
}

func phaseName(lane bench.Lane, pausing bool) string {
	switch phase := lane.Phase; {
	case phase == engine.Ended:
		return endState(lane.Run.Status)
	case phase == engine.Paused:
		return theme.Warning.Bold(true).Render("paused")
	case phase == bench.Silent:
		return theme.Warning.Bold(true).Render("no answer")
	case pausing:
		return theme.Warning.Render("pausing")
	case phase == engine.Running && lane.ProbeOf >= 0:
		return theme.Strong.Render("measuring")
	case phase == engine.Running:
		return theme.Strong.Render(report.Doing(lane.Setup.Config.Mode))
	}
	return cmp.Or(phaseWords[lane.Phase], theme.Muted.Render(string(lane.Phase)))
}

var phaseWords = map[engine.Phase]string{engine.SettingUp: "loading", engine.Downloading: "download", engine.Evaluating: "testing"}

func endState(status engine.Status) string {
	switch status {
	case engine.Finished:
		return theme.Good.Render("done")
	case engine.Stopped:
		return theme.Warning.Render(string(status))
	}
	return theme.Bad.Bold(true).Render(string(status))
}

func laneProgress(lane bench.Lane) (share float64, figures []string) {
	run := lane.Run
	share = number.Value(lane.Done)
	switch {
	case lane.Phase == bench.Queued || lane.Phase == bench.Dropped || lane.Refused || run.Error != nil && run.Seconds.Total == 0:
		return 0, nil
	case lane.Loading != nil && lane.Phase != engine.Evaluating:
		return loadingProgress(lane.Phase, *lane.Loading)
	case lane.Phase == engine.Ended:
		if run.Status == engine.Finished {
			share = 1
		}
		figures = append(figures, text.Seconds(run.Seconds.Total))
	default:
		figures = append(figures, text.Clock(run.Seconds.Train))
		if number.Value(lane.RemainingSeconds) > 0 {
			figures = append(figures, text.Clock(math.Ceil(*lane.RemainingSeconds))+theme.Muted.Render(" left"))
		}
	}

	switch trained := pick.Last(run.Series.Training).Accuracy; {
	case lane.ProjectedSeconds != nil && lane.Phase == engine.Ended:
		figures = append(figures, theme.Labelled("projected", text.Seconds(*lane.ProjectedSeconds)))
	case lane.Loading != nil:
		figures = append(figures, theme.Labelled("tested", text.Percent(float64(lane.Loading.Done)/float64(lane.Loading.Total), 0)))
	case run.TestLoss != nil && run.Unit() == result.Tokens: // which is what a language model is judged by
		figures = append(figures, theme.Labelled("test loss", text.Figure(*run.TestLoss)))
	case run.TestAccuracy != nil:
		figures = append(figures, theme.Labelled("test", text.Percent(*run.TestAccuracy, 1)))
	case trained != nil:
		figures = append(figures, theme.Labelled("acc", text.Percent(*trained, 1)))
	}
	if lane.Epoch > 0 && lane.ProbeOf < 0 {
		name, epoch := "epoch", text.Count(lane.Epoch)
		if run.Unit() == result.GeneratedTokens {
			name = "round"
		}
		if of := lane.Setup.Limits.Epochs; of > 0 {
			epoch += "/" + text.Count(of)
		}
		figures = append(figures, theme.Labelled(name, epoch))
	}
	return share, figures
}

func loadingProgress(phase engine.Phase, loading engine.Loading) (share float64, figures []string) {
	amount := bench.Amount(phase)
	if loading.Total > 0 {
		figures = []string{amount(loading.Done) + theme.Muted.Render(" of "+amount(loading.Total))}
	} else if loading.Done > 0 {
		figures = []string{amount(loading.Done)}
	}
	return float64(loading.Done) / float64(loading.Total), append(figures, theme.Muted.Render(loading.What))
}
