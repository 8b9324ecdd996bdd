package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// No part of a destination starts with a dash, and none means anything to the shell of a ProxyCommand.
var plainDestination = regexp.MustCompile(`^(ssh://)?([\pL\pN_][\pL\pN_.+-]*@)*[\pL\pN_:\[][\pL\pN_.:%+\[\]-]*$`)

// CheckDestination refuses text that ssh could take for more than a destination.
func CheckDestination(destination string) error {
	if !plainDestination.MatchString(destination) {
		return fmt.Errorf("%q is not an ssh destination such as gpu-vm, me@10.0.0.5 or 'ssh -p 2222 me@gpu-vm'; put other options in ~/.ssh/config", destination)
	}
	return nil
}

// overrides prevail over the user's config. One made for logins or tunnels must open no port, run no command
// of its own, and leave us a shell with its input, in the foreground. Nobody could answer a prompt.
var overrides = []string{
	"BatchMode=yes", "ClearAllForwardings=yes", "ControlMaster=no", "ForwardAgent=no", "PermitLocalCommand=no",
	"RemoteCommand=none",                                                // since OpenSSH 7.6
	"SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no", // since 8.7
}

// unknownOverride returns the index of the override that an older ssh has refused, or -1. Such a
// client cannot have that option in its config either, so it is run again without. Passing
// IgnoreUnknown would not do, since it would displace the config's own IgnoreUnknown.
func unknownOverride(overrides, said []string) int {
	return slices.IndexFunc(overrides, func(override string) bool {
		name, _, _ := strings.Cut(override, "=")
		return len(said) > 0 && strings.HasSuffix(strings.ToLower(said[len(said)-1]), "bad configuration option: "+strings.ToLower(name))
	})
}

// client is an ssh process, with sh at its other end.
type client struct {
	process *os.Process
	stdin   io.WriteCloser
	stdout  *os.File
	lines   *lineReader
	// overdue is set once the time that was allowed has run out.
	overdue atomic.Bool
	// said is the end of its stderr, and chatter that of its stdout, as far as that is not ours.
	said, chatter tail

	exited chan struct{}
	status int
}

func startClient(host Host, overrides []string) (*client, error) {
	if err := CheckDestination(host.Destination); err != nil {
		return nil, err
	}
	c := &client{exited: make(chan struct{})}
	arguments := []string{"-T", "-x"}
	for _, override := range overrides {
		arguments = append(arguments, "-o", override)
	}
	command := exec.Command("ssh", slices.Concat(arguments, host.options(), []string{"--", host.Destination, "exec sh"})...)
	// A jump host's ssh does not inherit BatchMode. Without a terminal it cannot
	// prompt over the console, and Ctrl-C leaves the link up for an orderly stop.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command.Stdout, command.Stderr, command.WaitDelay = theirs, &c.said, 200*time.Millisecond
	if c.stdin, err = command.StdinPipe(); err == nil {
		err = command.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("cannot start ssh (%w); install OpenSSH's client, as with apt install openssh-client", err)
	}
	c.process, c.stdout, c.lines = command.Process, stdout, newLineReader(c)
	go func() {
		_ = command.Wait() // the status says it all
		c.status = command.ProcessState.ExitCode()
		close(c.exited)
		time.AfterFunc(time.Second, func() { stdout.Close() }) // a shared master connection may hold it open
	}()
	return c, nil
}

// errQuiet is the error of a read that has run out of time.
var errQuiet = errors.New("quiet")

// read returns the next line, or io.EOF, errQuiet or errTooLong.
func (c *client) read() ([]byte, error) {
	switch line, err := c.lines.next(); {
	case err == nil, errors.Is(err, errTooLong):
		return line, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errQuiet
	}
	return nil, io.EOF
}

// Read looks once more when time has run out, since it may be this process that
// was away, as after Ctrl-Z, and the host's last reports are then waiting.
func (c *client) Read(into []byte) (int, error) {
	n, err := c.stdout.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) && !c.overdue.Swap(true) {
		_ = c.stdout.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
		return c.stdout.Read(into)
	}
	return n, err
}

// allow sets the time that reads have from now.
func (c *client) allow(patience time.Duration) {
	c.overdue.Store(false)
	_ = c.stdout.SetReadDeadline(time.Now().Add(patience)) // if it is closed, the next read says so
}

// stop gives ssh so long to exit by itself, and then kills it, with any ProxyCommand.
func (c *client) stop(patience time.Duration) {
	select {
	case <-c.exited:
		return
	default:
	}
	select {
	case <-c.exited:
	case <-time.After(patience):
		_ = syscall.Kill(-c.process.Pid, syscall.SIGKILL) // it may have just exited
		<-c.exited
	}
}

// tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	bytes []byte
}

func (t *tail) Write(more []byte) (int, error) {
	const keptBytes = 64 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.bytes = append(t.bytes, more...); len(t.bytes) > 2*keptBytes {
		t.bytes = slices.Delete(t.bytes, 0, len(t.bytes)-keptBytes)
	}
	return len(more), nil
}

// take returns the lines that hold anything, and forgets them.
func (t *tail) take() []string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var lines []string
	for line := range bytes.Lines(t.bytes) {
		if line := strings.TrimSpace(string(line)); line != "" {
			lines = append(lines, line)
		}
	}
	t.bytes = nil
	return lines
}
