package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// sshFailed is ssh's exit status for a failure of its own.
const sshFailed = 255

// remedies go with what ssh says. HOST stands for the destination.
var remedies = []struct{ sign, remedy string }{
	{"IDENTIFICATION HAS CHANGED", "its host key has changed; `ssh HOST` says how to replace the old one, if you trust the new"},
	{"Host key verification failed", "connect once with `ssh HOST`, to check and accept its host key"},
	{"Permission denied", "no password or passphrase can be asked for here, so set up a key with `ssh-copy-id HOST`, or unlock yours with `ssh-add`"},
	{"Could not resolve hostname", "check the name, or add it to ~/.ssh/config; a port is written ssh://NAME:PORT"},
}

// refusedOverride is the error of an ssh that is too old for one of the overrides.
type refusedOverride struct{ index int }

func (refusedOverride) Error() string { return "ssh does not know an option" }

// notConnected explains an ssh that ended before the host's shell had answered.
func (c *client) notConnected(destination string, overrides []string) error {
	c.stop(time.Second)
	said := c.said.take()
	if index := unknownOverride(overrides, said); index >= 0 && c.status == sshFailed {
		return refusedOverride{index}
	}
	if c.status != sshFailed {
		said = append(c.chatter.take(), said...)
	}
	remedy := "check that the machine is up, and that `ssh HOST` gives you a shell"
	for _, known := range remedies {
		if i := slices.IndexFunc(said, func(line string) bool { return strings.Contains(line, known.sign) }); i >= 0 && c.status == sshFailed {
			said, remedy = []string{strings.Trim(said[i], "@ ")}, known.remedy
			break
		}
	}
	return fmt.Errorf("cannot connect (%s); %s", c.lastWords(said), strings.ReplaceAll(remedy, "HOST", destination))
}

// whyClosed explains an ssh that ended later, by what was said since the host's last answer.
func (c *client) whyClosed() error {
	c.stop(time.Second)
	said := c.said.take()
	switch {
	case c.status == sshFailed && len(said) == 0: // which is also how ssh passes on a death by signal
		return errors.New("the connection was lost, or the program on the host was killed, as for want of memory")
	case c.status == sshFailed || c.status < 0:
		return fmt.Errorf("the connection was lost (%s)", c.lastWords(said))
	}
	return fmt.Errorf("the program on the host ended (%s)", c.lastWords(said))
}

// lastWords quotes the last two lines, or the line that a crash began with.
func (c *client) lastWords(said []string) string {
	const mostBytes = 400
	crash := slices.IndexFunc(said, func(line string) bool {
		return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "SIG")
	})
	if crash >= 0 {
		said = said[crash : crash+1]
	}
	words := strings.TrimSuffix(strings.Join(said[max(len(said)-2, 0):], " "), ".")
	if len(words) > mostBytes {
		words = "…" + strings.ToValidUTF8(words[len(words)-mostBytes:], "")
	}
	if c.status < 0 {
		return cmp.Or(words, "ssh was killed")
	}
	return cmp.Or(words, fmt.Sprint("ssh exited with status ", c.status))
}
