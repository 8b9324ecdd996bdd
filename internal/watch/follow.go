package watch

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
)

// ending is what had happened by the time that a watch ended.
type ending struct{ timeUp, stopped bool }

func (w *Watcher) follow(ctx context.Context) {
	defer close(w.done)
	defer w.monitor.Close()
	defer w.stopTracking()
	defer w.spy.stop()
	end := w.sampleUntilEnd(ctx)
	w.sample()
	if w.Program != nil {
		cutShort := end.stopped || end.timeUp
		w.Program.drain(cutShort, w.options.Signals)
		w.progress = w.Program.reader.End(!cutShort && w.Program.command.ProcessState.Success())
	}
	run := w.result()
	if cutShort := end.timeUp && w.Program != nil; !end.stopped && !cutShort {
		run.Status = engine.Finished
	}
	if w.Program != nil {
		w.outcome.Output = w.Program.Pane
		peak := w.Program.peakBytes(w.monitor.Sample().Host.PeakResidentBytes)
		if sampled := run.Host.PeakMemoryBytes; peak > 0 && (sampled == nil || peak > *sampled) {
			run.Host.PeakMemoryBytes = &peak
		}
	}
	if w.Program != nil && (end.stopped || !end.timeUp) {
		w.outcome.ExitStatus = conclude(&run, w.Program, end.stopped)
	}
	w.keep(run)
	w.outcome.Run, w.outcome.Interrupted = run, end.stopped
}

func (w *Watcher) sampleUntilEnd(ctx context.Context) (end ending) {
	samples, checkpoints := time.NewTicker(sampleEvery), time.NewTicker(checkpointEvery)
	defer samples.Stop()
	defer checkpoints.Stop()
	began := awake.Now()
	var timeUp <-chan time.Time
	if w.options.Duration > 0 {
		timeUp = time.After(w.options.Duration)
	}
	var exited <-chan struct{}
	cancelled := ctx.Done()
	if w.Program != nil {
		exited, cancelled = w.Program.exited, nil
	}
	for {
		select {
		case <-samples.C:
			if rootEnded := w.sample(); rootEnded && w.Program == nil {
				return end
			}
		case <-checkpoints.C:
			w.checkpoint()
		case signal := <-w.options.Signals:
			end.stopped = w.pass(signal) || end.stopped
		case signal := <-w.asked:
			end.stopped = w.pass(signal) || end.stopped
		case <-timeUp:
			if left := w.options.Duration - awake.Since(began); left > 0 { // we were suspended
				timeUp = time.After(left)
				continue
			}
			if end.timeUp = true; w.Program == nil {
				return end
			}
			w.signalTree(syscall.SIGTERM)
		case <-cancelled:
			return ending{stopped: true}
		case <-exited:
			return end
		}
	}
}

// pass gives a signal to the command, if there is one, and says whether it asks for a stop.
func (w *Watcher) pass(received os.Signal) (stops bool) {
	signal, _ := received.(syscall.Signal)
	switch {
	case w.Program == nil:
		return false
	case signal == syscall.SIGKILL || w.options.apart != nil:
		w.signalTree(signal)
	default:
		w.Program.signal(signal)
	}
	return signal != syscall.SIGUSR1 && signal != syscall.SIGUSR2
}

// signalTree is only for a command that we started.
func (w *Watcher) signalTree(signal syscall.Signal) {
	w.tree.look()
	w.Program.signal(signal)
	for pid := range w.tree.members {
		if pid != w.tree.root {
			_ = syscall.Kill(pid, signal) // it may have just ended
		}
	}
}

// conclude puts how a command ended into its run, and returns its exit status.
func conclude(run *result.Run, program *Program, stopped bool) int {
	status, killedBy := program.outcome()
	switch {
	case stopped || killedBy == syscall.SIGINT:
		run.Status = engine.Stopped
	case killedBy != 0:
		run.Status, run.Error = engine.Failed, new(fmt.Sprintf("the command was ended by signal %d (%s)", killedBy, unix.SignalName(killedBy)))
	case status != 0:
		run.Status, run.Error = engine.Failed, new(fmt.Sprint("the command exited with status ", status))
	}
	return status
}

// result is the run as it would stand if watching stopped now.
func (w *Watcher) result() result.Run {
	run := w.account.result(w.options.PricePerHour)
	if w.progress.Fill(&run); run.Cost != nil {
		run.SetPrice(run.Cost.PerHour)
	}
	run.SetCurrency(w.options.Currency)
	run.SetJobSize(w.options.JobSize)
	return run
}

func (w *Watcher) checkpoint() {
	if w.options.Keep != nil {
		w.keep(w.result())
	}
}

func (w *Watcher) keep(run result.Run) {
	if w.options.Keep != nil {
		w.outcome.KeepError = w.options.Keep(run)
	}
}
