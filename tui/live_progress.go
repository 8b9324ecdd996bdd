package tui

import (
	"math"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/theme"
)

// laneStatus gives a host's next lane what the host is doing, and in a race puts first what sets hosts apart.
func (l *live) laneStatus(index int) (state theme.Span, share float64, figures []theme.Line) {
	lane := l.state.Lanes[index]
	host := l.state.Hosts[lane.Host]
	if index == l.dueOn(lane.Host) && host.Phase != "" && host.Phase != engine.Ended && l.state.NamesHosts() {
		if lane.Phase = host.Phase; host.Loading != nil {
			share, figures = loadingProgress(host.Phase, *host.Loading)
		}
		return laneState(lane, false), share, figures
	}
	share, figures = laneProgress(lane)
	if l.race() && (lane.Loading == nil || lane.Phase == engine.Evaluating) {
		figures = append(l.raceFigures(index), figures...)
	}
	return laneState(lane, l.state.Paused && index == host.Current), share, figures
}

// raceFigures is a lane's speed and, while it runs, how busy its own GPUs are.
func (l *live) raceFigures(index int) (figures []theme.Line) {
	lane := l.state.Lanes[index]
	if speed := last(lane.Run.Segments).SamplesPerSecond; speed != nil {
		figures = append(figures, theme.Line{theme.Strong.Of(text.Figure(*speed)), theme.Muted.Of("/s")})
	}
	host, uuids := l.state.Hosts[lane.Host], lane.Setup.Device.GPUs()
	if index != host.Current || len(uuids) == 0 || lane.Phase == bench.Silent {
		return figures
	}
	var sum float64
	for _, uuid := range uuids {
		sum += number.Value(gpuIn(last(host.Recent).Sample, uuid).UtilizationPercent)
	}
	return append(figures, labelled("GPU", text.Percentage(sum/float64(len(uuids)))))
}

func laneState(lane bench.Lane, pausing bool) theme.Span {
	switch phase := lane.Phase; {
	case phase == engine.Ended:
		return endState(lane.Run.Status)
	case phase == engine.Paused:
		return theme.Warning.Bolder().Of("paused")
	case phase == bench.Silent:
		return theme.Warning.Bolder().Of("no answer")
	case pausing:
		return theme.Warning.Of("pausing")
	case phase == engine.Running && lane.ProbeOf >= 0:
		return theme.Strong.Of("measuring")
	case phase == engine.Running && lane.Setup.Config.Mode == "predict":
		return theme.Strong.Of("predicting")
	case phase == engine.Running:
		return theme.Strong.Of("training")
	case phase == engine.SettingUp:
		return theme.Plain.Of("loading")
	case phase == engine.Downloading:
		return theme.Plain.Of("download")
	case phase == engine.Evaluating:
		return theme.Plain.Of("testing")
	}
	return theme.Muted.Of(string(lane.Phase))
}

func endState(status engine.Status) theme.Span {
	switch status {
	case engine.Finished:
		return theme.Good.Of("done")
	case engine.Stopped:
		return theme.Warning.Of(string(status))
	}
	return theme.Bad.Bolder().Of(string(status))
}

// laneProgress returns how much of a lane's bar is full, and the figures that follow it.
func laneProgress(lane bench.Lane) (share float64, figures []theme.Line) {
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
		figures = append(figures, theme.Line{theme.Plain.Of(text.Seconds(run.Seconds.Total))})
	default:
		clock := theme.Line{theme.Plain.Of(text.Clock(run.Seconds.Train))}
		figures = append(figures, clock)
		if number.Value(lane.RemainingSeconds) > 0 {
			figures = append(figures, theme.Line{theme.Plain.Of(text.Clock(math.Ceil(*lane.RemainingSeconds))), theme.Muted.Of(" left")})
		}
	}

	switch trained := last(run.Series.Training).Accuracy; {
	case lane.ProjectedSeconds != nil && lane.Phase == engine.Ended:
		figures = append(figures, labelled("projected", text.Seconds(*lane.ProjectedSeconds)))
	case lane.Loading != nil:
		figures = append(figures, labelled("tested", text.Percent(float64(lane.Loading.Done)/float64(lane.Loading.Total), 0)))
	case run.TestAccuracy != nil:
		figures = append(figures, labelled("test", text.Percent(*run.TestAccuracy, 1)))
	case trained != nil:
		figures = append(figures, labelled("acc", text.Percent(*trained, 1)))
	}
	if lane.Epoch > 0 && lane.ProbeOf < 0 {
		epoch := text.Count(lane.Epoch)
		if of := lane.Setup.Limits.Epochs; of > 0 {
			epoch += "/" + text.Count(of)
		}
		figures = append(figures, labelled("epoch", epoch))
	}
	return share, figures
}

func loadingProgress(phase engine.Phase, loading engine.Loading) (share float64, figures []theme.Line) {
	amount := bench.Amount(phase)
	if loading.Total > 0 {
		figures = []theme.Line{{theme.Plain.Of(amount(loading.Done)), theme.Muted.Of(" of " + amount(loading.Total))}}
	} else if loading.Done > 0 {
		figures = []theme.Line{{theme.Plain.Of(amount(loading.Done))}}
	}
	return float64(loading.Done) / float64(loading.Total), append(figures, theme.Line{theme.Muted.Of(loading.What)})
}
