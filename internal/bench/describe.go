package bench

import (
	"context"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/internal/runner"
)

// Remote says whether any host is another machine.
func (o Options) Remote() bool {
	return slices.ContainsFunc(o.Hosts, func(h Host) bool { return h.Dial != nil })
}

// Describe checks a job before its session starts. With other machines, each
// judges what needs a device, so here the job is described for the CPU.
func (o Options) Describe(job engine.Job) (engine.Description, error) {
	if o.Remote() {
		job = onCPU(job)
	}
	return engine.Describe(job)
}

// onCPU takes from a job what only a GPU has.
func onCPU(job engine.Job) engine.Job {
	unless := func(value, ofGPU string) string {
		if value == ofGPU {
			return ""
		}
		return value
	}
	job.Device, job.Pipeline = "cpu", unless(job.Pipeline, "device")
	job.Kernels = unless(job.Kernels, "cudnn")
	if cards.GPUOnly(job.Precision) {
		job.Precision = ""
	}
	return job
}

// describe asks a host what its queued lanes will resolve to, and ends those that it
// refuses. To be compared with other hosts, it also lists the data and chooses the pipeline.
func (s *Session) describe(ctx context.Context, h *host) {
	for ctx.Err() == nil {
		s.mutex.Lock()
		lanes := s.queued(h, func(l *lane) bool { return !l.described })
		if len(lanes) == 0 || h.lost != "" {
			s.mutex.Unlock()
			return
		}
		first := lanes[0]
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool { return l.Letter != first.Letter })
		work := runner.Task{Job: first.Job, Describe: len(s.hosts) == 1 || h.ready}
		work.Job.DryRun = !work.Describe
		var end engine.End
		t := h.give(ctx, work, func(report runner.Report) {
			event := report.Event
			if event == nil {
				return
			}
			if event.End != nil {
				end = *event.End
			} else {
				h.phase, h.loading = event.Phase, event.Loading
			}
			if event.Setup != nil {
				for _, l := range lanes {
					l.Setup = *event.Setup
				}
			}
		})
		s.mutex.Unlock()

		<-t.done
		s.mutex.Lock()
		h.phase, h.loading = "", nil
		for _, l := range lanes {
			l.described = true
		}
		s.mutex.Unlock()
		if end.Status == engine.Failed {
			s.fail(lanes, end)
		}
	}
}

// The others start without a host that is silent, or is not ready, after so long.
const (
	waitForAnswer = 5 * time.Second
	waitForReady  = time.Minute
)

// awaitOthers holds back a host's first lane until it can be said how the hosts differ.
func (s *Session) awaitOthers(ctx context.Context, h *host) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if h.ready || len(s.hosts) == 1 {
		return
	}
	h.ready, h.phase = true, Waiting
	awaited := func(other *host) bool {
		waited := time.Since(s.started)
		return !other.ready && waited < waitForReady && (other.Dial == nil || other.answered || waited < waitForAnswer)
	}
	for slices.ContainsFunc(s.hosts, awaited) && ctx.Err() == nil {
		s.mutex.Unlock()
		time.Sleep(20 * time.Millisecond)
		s.mutex.Lock()
	}
	h.phase = ""
	for _, note := range s.differences() {
		s.note(note)
	}
}
