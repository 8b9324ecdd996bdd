package setup

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
)

// preview is what is known of the form's job. The last good one stays in view while the next is worked out.
type preview struct {
	// checked is the command line that plan and fault are for, or will be.
	checked  string
	checking bool
	plan     plan
	fault    fault

	// inspected is the work that data and dataFault are for, or will be.
	inspected     string
	cancelInspect context.CancelFunc
	data          *engine.Inspection
	dataFault     fault
}

type (
	checkedMsg struct {
		plan plan
		err  error
	}
	inspectedMsg struct {
		work string
		data engine.Inspection
		err  error
	}
)

const (
	previewedJobs = 4
	examples      = 24
)

// check works on one command at a time, however fast the keys come.
func (s *Screen) check() tea.Cmd {
	if !s.shown || s.starting || s.checking || s.values[deviceField] == noDevice || s.checked == s.commandLine() {
		return nil
	}
	s.checked, s.checking = s.commandLine(), true
	commands, work, data := s.commands(), s.inspected, s.data
	if s.cancelInspect != nil {
		data = nil
	}
	return func() tea.Msg {
		p, err := s.runs.check(commands, previewedJobs)
		if err == nil && data != nil && !data.NotFetched && workOf(p.jobs[0]) == work && !p.dataOnHosts() {
			job := p.jobs[0] // the data settles the model's input and outputs, and so its size
			job.Preset.Model.Input, job.Preset.Data.Classes = data.Sample, max(len(data.Classes), data.Vocabulary)
			p.description, err = p.options.Describe(job)
		}
		if err == nil && p.jobs[0].Preset.IsTransformer() {
			p.description.Layers = foldBlocks(p.description.Layers)
		}
		return checkedMsg{p, err}
	}
}

// workOf is all of a job that its samples depend on.
func workOf(job engine.Job) string {
	return fmt.Sprintf("%#v", []any{job.Preset.TOML, job.Data, job.TestData, job.LabelColumn, job.Augment, job.Mode, job.Seed})
}

func (s *Screen) takeCheck(msg checkedMsg) tea.Cmd {
	s.checking = false
	if s.checked != s.commandLine() || s.starting || !s.shown {
		s.checked = ""
		return nil
	}
	if s.fault = s.blame(msg.err, presetField); msg.err != nil {
		return nil
	}
	s.plan, s.name = msg.plan, msg.plan.options.Name
	job := s.plan.jobs[0]
	s.transformers[s.values[presetField]] = job.Preset.IsTransformer()
	work := workOf(job)
	if s.plan.dataOnHosts() {
		s.stopInspecting()
		s.inspected, s.data, s.dataFault = "", nil, fault{}
		return nil
	}
	if work == s.inspected {
		return nil
	}
	s.stopInspecting()
	ctx, cancel := context.WithCancel(s.ctx)
	s.inspected, s.cancelInspect, s.dataFault = work, cancel, fault{}
	return func() tea.Msg {
		defer cancel()
		data, err := engine.Inspect(ctx, job, engine.Survey{Examples: examples})
		if ctx.Err() != nil {
			return nil
		}
		return inspectedMsg{work, data, err}
	}
}

// stopInspecting leaves the preview to be worked out again when it is next seen.
func (s *Screen) stopInspecting() {
	if s.cancelInspect != nil {
		s.cancelInspect()
		s.cancelInspect, s.inspected = nil, ""
	}
}

func (s *Screen) takeInspection(msg inspectedMsg) {
	if msg.work != s.inspected {
		return
	}
	s.cancelInspect, s.data, s.dataFault = nil, &msg.data, s.blame(msg.err, dataField)
	if s.checked = ""; msg.err != nil {
		s.data = nil
	}
}
