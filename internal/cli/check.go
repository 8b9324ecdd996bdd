package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/check"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// checkFlags is what the check command and the console's Check screen both take.
type checkFlags struct {
	Expect   string        `placeholder:"8xH100" help:"What was sold. The check fails if the machine has other GPUs."`
	Device   word          `placeholder:"auto" help:"auto for every GPU, cpu for none, or some, as in cuda:1 or cuda:0+1."`
	Duration span          `placeholder:"60s" help:"How long it takes. Time beyond a minute goes to the sustained load."`
	Path     string        `placeholder:"PATH" help:"The folder whose disk is measured. Default: the working folder."`
	Host     []destination `placeholder:"local" help:"Machines to check at the same time: ssh destinations, [NAME=]'ssh -p PORT USER@HOST', and local for this one."`
	Price    prices        `group:"results" placeholder:"PER_HOUR" help:"This machine's hourly price, for the cost of a TFLOP/s. With --host: HOST=PER_HOUR,..."`
	lingerFlag
	resultFlags
}

func (f checkFlags) plan() (check.Request, bench.Options, error) {
	request := check.Request{Device: string(f.Device), Duration: time.Duration(f.Duration), Path: f.Path, Expect: f.Expect}
	hosts, err := machineFlags{f.Host, f.Price, f.lingerFlag, f.resultFlags}.hosts()
	return request, bench.Options{Hosts: hosts, Keep: f.keep()}, badInput(cmp.Or(request.Validate(), err))
}

type checkCommand struct{ checkFlags }

func (c checkCommand) Run(ctx context.Context) error {
	request, options, err := c.plan()
	if err = cmp.Or(err, c.checkFiles()); err != nil {
		return err
	}
	var snapshot bench.CheckSnapshot
	withRuns(func() { snapshot = followChecks(bench.StartChecks(ctx, request, options)) })
	var outcome error
	for _, machine := range snapshot.Machines {
		switch where := machine.Run.Name + ": "; {
		case machine.Refused:
			if !machine.Remote {
				where = ""
			}
			complain(errors.New(where + *machine.Run.Error))
			outcome = exit{status: exitBadInput}
		case !machine.Run.HasPassed():
			outcome = cmp.Or[error](outcome, exit{status: exitFailed})
		}
	}
	return cmp.Or(c.deliver(snapshot.Runs(), snapshot.KeepError), outcome)
}

// followChecks shows progress on stderr until the end, and each failure as it is found.
func followChecks(checks *bench.Checks) bench.CheckSnapshot {
	lines, notesTold, failuresTold := newStatusLines(), 0, map[string]bool{}
	for ; ; time.Sleep(redrawEvery) {
		snapshot := checks.Snapshot()
		news, status := slices.Clone(snapshot.Notes[notesTold:]), []string(nil)
		notesTold = len(snapshot.Notes)
		for _, machine := range snapshot.Machines {
			if machine.Stage == "" {
				continue
			}
			status = append(status, fmt.Sprintf("%s  %4s  %s", machine.Run.Name, text.Percent(machine.Done, 0), machine.Stage))
			for _, problem := range machine.Run.Problems() {
				line := fmt.Sprintf("%s: %s fails", machine.Run.Name, report.CheckItem(problem))
				if problem.Status == result.Fail && !failuresTold[line] {
					news, failuresTold[line] = append(news, line), true
				}
			}
		}
		lines.show(news, status...)
		if !snapshot.Busy {
			checks.Wait()
			return snapshot
		}
	}
}
