package remote

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/text"
)

//go:embed start.sh
var startScript string

// patience is for each step of connecting, unless the user's ConnectTimeout is shorter.
const patience = 30 * time.Second

// Dial starts a runner on the host, and returns once it has reported its identity.
// Stray is the pid of an earlier one that may still be stopping, or 0.
func (h Host) Dial(ctx context.Context, stray int, report func(runner.Report)) (runner.Link, error) {
	c, err := h.connect(ctx, overrides, report)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { c.stop(0) })()
	l := &link{report: report, linger: h.Linger, keep: h.Keep, connect: h.redialer()}
	if err := l.open(c, stray); err != nil {
		return nil, err
	}
	return l, nil
}

// redialer returns the function that makes a link's later connections. The user's shared connection (ControlPath) may hang
// after a cut, or may be the only way to log in. So each failure switches between using it and going without.
func (h Host) redialer() func(context.Context) (*client, error) {
	next, other := overrides, append(slices.Clip(overrides), "ControlPath=none")
	return func(ctx context.Context) (*client, error) {
		c, err := h.connect(ctx, next, func(runner.Report) {})
		if err != nil {
			next, other = other, next
		}
		return c, err
	}
}

// connect returns an ssh at whose other end the program is starting.
func (h Host) connect(ctx context.Context, overrides []string, report func(runner.Report)) (*client, error) {
	d := dialing{to: h, overrides: slices.Clone(overrides), report: report, host: survey{}}
	for {
		err := d.dial(ctx)
		refused, again := errors.AsType[refusedOverride](err)
		if !again {
			return d.client, err
		}
		d.overrides = slices.Delete(d.overrides, refused.index, refused.index+1)
	}
}

// dialing is the talk with start.sh.
type dialing struct {
	*client
	to        Host
	overrides []string
	own       program
	report    func(runner.Report)
	host      survey
}

func (d *dialing) dial(ctx context.Context) error {
	c, err := startClient(d.to, d.overrides)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { c.stop(0) })()
	d.client = c
	if err = d.start(); err != nil {
		c.stop(0)
	}
	return err
}

func (d *dialing) start() error {
	// A write fails only when ssh has ended, which the next read finds.
	_, _ = fmt.Fprintf(d.stdin, "%s\nstart %s; exit\n", startScript, serveCommand)
	err := d.await("system", patience)
	if err == nil {
		d.report(runner.Report{Answered: true})
		d.own = d.host.program()
		_, _ = fmt.Fprintln(d.stdin, d.own.bytes, d.own.digest)
		err = d.await("choose", patience)
	}
	switch {
	case errors.Is(err, errQuiet):
		return fmt.Errorf("no answer within %.0f s; check that the machine is up, and that `ssh %s true` asks for nothing", patience.Seconds(), d.to)
	case errors.Is(err, errTooLong):
		return err
	case err != nil:
		return d.notConnected(d.to.String(), d.overrides)
	}
	choice, err := d.own.choose(d.host)
	if err != nil {
		return err
	}
	d.said.take()
	_, _ = fmt.Fprintln(d.stdin, choice)
	if choice == copyOver {
		if err := d.copy(); err != nil {
			return fmt.Errorf("cannot copy the program to %s (%s); see that it can be written and has %s free, or install version %s in the host's PATH",
				d.host["folder"], d.copyFault(err), text.Bytes(float64(d.own.bytes)), d.own.version)
		}
		d.report(runner.Report{Note: fmt.Sprintf("Copied gpubench-tui %s to %s:%s (%s, SHA-256 verified).",
			d.own.version, d.to.Destination, d.host["folder"], text.Bytes(float64(d.own.bytes)))})
		d.report(runner.Report{Answered: true})
	}
	if d.await("starting", patience) != nil {
		return d.whyClosed()
	}
	return nil
}

// await takes in what start.sh says, up to a key.
func (d *dialing) await(last string, within time.Duration) error {
	for d.allow(within); ; {
		line, err := d.read()
		if err != nil {
			return err
		}
		said, ours := bytes.CutPrefix(line, []byte("gpubench-tui-says "))
		if !ours {
			_, _ = d.chatter.Write(append(line, '\n')) // to memory
			continue
		}
		key, value, _ := strings.Cut(string(said), " ")
		if slices.Contains(surveyKeys, key) {
			d.host[key] = value
		}
		if key == last {
			return nil
		}
	}
}

func (d *dialing) copy() error {
	file, err := os.Open(d.own.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := d.await("send", patience); err != nil {
		return err
	}
	began := time.Now()
	stalled := time.AfterFunc(patience, func() { d.stop(0) })
	for sent := int64(0); sent < d.own.bytes && err == nil; stalled.Reset(patience) {
		d.report(runner.Report{Copying: &engine.Loading{What: "copying the program", Done: sent, Total: d.own.bytes}})
		var n int64
		n, err = io.CopyN(d.stdin, file, min(128<<10, d.own.bytes-sent))
		sent += n
	}
	if !stalled.Stop() {
		return errQuiet
	}
	// Megabytes are still in ssh's buffers, and on a slow link take long. This fails if the writing did.
	return d.await("copied", patience+time.Since(began))
}

func (d *dialing) copyFault(err error) string {
	if errors.Is(err, errQuiet) {
		return "the connection stalled"
	}
	d.stop(time.Second)
	if said := d.said.take(); len(said) > 0 || d.status != 1 {
		return d.lastWords(said)
	}
	return "its SHA-256 could not be verified"
}
