package bench

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"gpubench-tui/engine"
	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/runner"
)

// errand gives a host one task, on a link of its own, and returns its End. hear gets every report, one at a time.
// The requests are sent on to the task. If the host cannot be reached or is lost, the End is a failure.
func errand(ctx context.Context, host Host, task runner.Task, requests <-chan runner.Request, hear func(runner.Report)) engine.End {
	var (
		mutex sync.Mutex
		over  bool
	)
	ended := make(chan engine.End, 1)
	report := func(r runner.Report) {
		mutex.Lock()
		defer mutex.Unlock()
		switch {
		case over:
		case r.Lost != "":
			over = true
			ended <- engine.End{Status: engine.Failed, Error: r.Lost}
		case isEnd(r):
			over = true
			ended <- *r.Event.End
		default:
			hear(r)
		}
	}
	link, err := host.open(ctx, 0, report)
	if ctx.Err() != nil && err != nil {
		return engine.End{Status: engine.Stopped}
	} else if err != nil {
		return engine.End{Status: engine.Failed, Error: err.Error()}
	}
	defer link.Close()
	link.Send(runner.Request{Task: 1, Start: &task})
	defer context.AfterFunc(ctx, func() { link.Send(runner.Request{Task: 1, Stop: true}) })()
	for {
		select {
		case request := <-requests:
			request.Task = 1
			link.Send(request)
		case end := <-ended:
			return end
		}
	}
}

// Examine runs doctor on a host. Note gets what the user should know meanwhile.
func Examine(ctx context.Context, host Host, note func(string)) (report doctor.Report, err error) {
	if host.Dial == nil {
		return doctor.Examine(ctx), nil
	}
	end := errand(ctx, host, runner.Task{Doctor: true}, nil, func(r runner.Report) {
		if r.Doctor != nil {
			report = *r.Doctor
		} else if r.Note != "" {
			note(host.note(r))
		}
	})
	if end.Error != "" {
		err = errors.New(end.Error)
	}
	return report, cmp.Or(ctx.Err(), err)
}
