package remote

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kballard/go-shellquote"

	"gpubench-tui/internal/result"
)

// Host is a machine to reach through ssh.
type Host struct {
	// Name is the one that the user gave it, or empty.
	Name string
	// Destination is ssh's, with the user if one was given.
	Destination string
	// Port is 0 unless it was given with -p.
	Port int
	// KeyFiles are those given with -i. ssh itself expands a ~ in them.
	KeyFiles []string
	// Linger is how long it goes on without its console.
	Linger time.Duration
	// Keep, unless nil, stores the runs that ended there after an earlier console had gone.
	Keep func(result.Run) error
}

var namedHost = regexp.MustCompile(`(?s)^([\pL\pN_][\pL\pN_.:@+-]*)=(.*)$`)

// ParseHost reads a destination, or an ssh command as rental sites print it, and either may follow NAME=.
// The command may have -p, -i and -l, and -L, which is ignored. No shell ever sees the text, and nothing in it is expanded.
func ParseHost(typed string) (Host, error) {
	var host Host
	rest := strings.TrimSpace(typed)
	if match := namedHost.FindStringSubmatch(rest); match != nil {
		host.Name, rest = match[1], strings.TrimSpace(match[2])
	}
	if len(rest) > 1 && strings.ContainsAny(rest[:1], `'"`) && rest[0] == rest[len(rest)-1] { // as typed in a form, where no shell removes them
		rest = rest[1 : len(rest)-1]
	}
	if words := strings.Fields(rest); len(words) < 2 || words[0] != "ssh" {
		host.Destination = rest
		return host, CheckDestination(rest)
	}
	words, err := shellquote.Split(rest)
	if err == nil {
		err = host.readArguments(words[1:])
	}
	if err != nil {
		return Host{}, fmt.Errorf("in %q: %w", rest, err)
	}
	return host, nil
}

// readArguments takes options on either side of the destination, as ssh does.
func (h *Host) readArguments(words []string) error {
	var user string
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		if !strings.HasPrefix(word, "-") {
			if h.Destination != "" {
				return fmt.Errorf("%q follows the destination, and no command can be given; leave it out", word)
			}
			h.Destination = word
			continue
		}
		letters := []rune(word)
		option, value := string(letters[:min(2, len(letters))]), string(letters[min(2, len(letters)):])
		switch option {
		case "-p", "-i", "-l", "-L":
		case "--":
			return refusedOption(word)
		default:
			return refusedOption(option)
		}
		if value == "" && len(words) > 1 {
			words, value = words[1:], words[1]
		}
		if value == "" || value[0] == '-' || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("%s needs a value, and %q is none", option, value)
		}
		var err error
		switch option {
		case "-p":
			err = h.setPort(value)
		case "-i":
			h.KeyFiles = append(h.KeyFiles, value)
		case "-l":
			if user != "" && user != value {
				err = errTwoUsers
			}
			user = value
		}
		if err != nil {
			return err
		}
	}
	if h.Destination == "" {
		return errors.New("there is no destination, such as root@10.0.0.5")
	}
	if err := h.setUser(user); err != nil {
		return err
	}
	return CheckDestination(h.Destination)
}

func refusedOption(option string) error {
	return fmt.Errorf("the option %s is not taken, only -p, -i, -l and -L; put it in ~/.ssh/config", option)
}

func (h *Host) setPort(typed string) error {
	port, err := strconv.ParseUint(typed, 10, 16)
	switch {
	case err != nil || port == 0:
		return fmt.Errorf("-p %s is not a port from 1 to 65535", typed)
	case h.Port != 0 && h.Port != int(port):
		return errors.New("-p names two ports; leave one out")
	}
	h.Port = int(port)
	return nil
}

var errTwoUsers = errors.New("-l names a second user; leave one out")

func (h *Host) setUser(user string) error {
	address := strings.TrimPrefix(h.Destination, "ssh://")
	switch at := strings.LastIndexByte(address, '@'); {
	case user == "" || at >= 0 && address[:at] == user:
	case at >= 0:
		return errTwoUsers
	default:
		h.Destination = strings.TrimSuffix(h.Destination, address) + user + "@" + address
	}
	return nil
}

// options are ssh's arguments for the port and the keys.
func (h Host) options() []string {
	var options []string
	if h.Port != 0 {
		options = append(options, "-p", strconv.Itoa(h.Port))
	}
	for _, file := range h.KeyFiles {
		options = append(options, "-i", file)
	}
	return options
}

// String is what to type after ssh to reach the host.
func (h Host) String() string {
	if options := h.options(); len(options) > 0 {
		return shellquote.Join(options...) + " " + h.Destination
	}
	return h.Destination
}

// Address is the destination, with the port if one was given: root@10.0.0.5:2222.
func (h Host) Address() string {
	if h.Port == 0 {
		return h.Destination
	}
	return fmt.Sprint(h.Destination, ":", h.Port)
}
