package setup

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
)

// moreFlags leaves out those that have a row above, and those that are unset and of no use to the kind of model.
func (s *Screen) moreFlags(above []row) []Flag {
	unsuited := generationFields
	if s.isTransformer() {
		unsuited = []string{augmentField, "label-column"}
	}
	return slices.DeleteFunc(slices.Clone(s.flags), func(f Flag) bool {
		return f.Name == deviceField || slices.ContainsFunc(above, func(r row) bool { return r.id == f.Name }) ||
			s.values[f.Name] == "" && slices.Contains(unsuited, f.Name)
	})
}

// moreRow names the hidden fields that are set, so that none is a surprise.
func (s *Screen) moreRow(flags []Flag) row {
	var set []string
	for _, flag := range flags {
		switch value := s.values[flag.Name]; {
		case value == "" || slices.Contains(lengthFields, flag.Name):
		case flag.Switch:
			set = append(set, flag.Name)
		default:
			set = append(set, flag.Name+" "+value)
		}
	}
	r := row{
		id: moreRow, label: "More ▸", value: theme.Muted.Render("batch, threads, repeat…"),
		help: "Every other flag of the run command.", pressHint: "open",
		press: func() tea.Cmd {
			s.more, s.opening = !s.more, !s.more
			return nil
		},
	}
	if s.more {
		r.label, r.value, r.pressHint = "More ▾", "", "close"
	} else if len(set) > 0 {
		r.value = theme.Warning.Render(strings.Join(set, ", "))
	}
	return r
}

// suggestions are what the arrow keys go through. Any other value can be typed.
var suggestions = map[string]string{
	"mode": "predict train,predict", "batch": "8 16 32 64 128 256 512 1024", "pipeline": "stream cached device",
	"kernels": "builtin cudnn builtin,cudnn", "job-size": "1M 100M 10B",
	"tokens": "16 32 128 512", "temperature": "0 0.5 0.8",
	"threads": "1 2 4 8 16", "workers": "1 2 4 8 16", "epochs": "1 2 3 5 10", "steps": "10 100 1000",
	"duration": "10s 30s 60s 5m", "target-accuracy": "90% 95% 98% 99%", "repeat": "3 5 10", "seed": "2 3 4",
}

func (s *Screen) flagRow(flag Flag) row {
	name := flag.Name
	r := row{
		id: name, label: " " + name, value: s.chosen(name, cmp.Or(s.defaultOf(name), flag.Default, "none")), help: flag.Help, reset: s.resetter(name),
		press: s.typist(s.values[name]), pressHint: "type", typed: !flag.Switch,
	}
	switch {
	case flag.Switch:
		r.value, r.pressHint = theme.Muted.Render("[ ]"), "tick"
		if s.values[name] != "" {
			r.value = theme.Accent.Render("[x]")
		}
		r.press = func() tea.Cmd {
			s.values[name] = pick.Cycle([]string{"", "true"}, s.values[name], 1)
			return nil
		}
	case name == "test-data":
		return s.withPath(r, "")
	case name == loadField:
		return s.withPath(r, ".safetensors")
	case suggestions[name] != "":
		r.step = s.stepper(name, append([]string{""}, strings.Fields(suggestions[name])...))
	}
	return r
}

// defaultOf is what the job, as last checked, does without a flag. It is empty if only the flag can tell.
func (s *Screen) defaultOf(name string) string {
	config, train := s.plan.description.Config, s.preset().Train
	defaults := map[string]string{
		"mode": "train", "pipeline": "auto", "kernels": "auto", "repeat": "1", "name": s.name, "currency": result.DefaultCurrency,
		"test-data": "the dataset's own", "label-column": "the trend", "save": "not saved", "load": "random weights",
		"tokens": "as many as fit", "temperature": "1", promptField: "random tokens",
		"batch": text.Missing, "threads": text.Missing, "workers": text.Missing, "epochs": "no limit", "steps": "no limit", "duration": "no limit",
	}
	for field, value := range map[string]int{"batch": config.Batch, "threads": config.Threads, "workers": config.Workers, "tokens": config.NewTokens} {
		if value > 0 {
			defaults[field] = text.Count(value)
		}
	}
	if s.values.remote() {
		defaults["threads"], defaults["workers"] = "each host's cores", "as threads"
	}
	if s.values.length() == "" && train.Epochs > 0 {
		defaults["epochs"] = text.Count(train.Epochs)
	}
	if s.values.length() == "" && train.Steps > 0 {
		defaults["steps"] = text.Count(train.Steps)
	}
	if s.values.length() == "" && train.Duration > 0 {
		defaults["duration"] = text.Seconds(train.Duration.Seconds())
	}
	return defaults[name]
}
