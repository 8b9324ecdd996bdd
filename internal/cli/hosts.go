package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/remote"
)

// destination is a flag's ssh destination, or local.
type destination string

const local destination = "local"

func (d *destination) UnmarshalText(typed []byte) error {
	if *d = destination(strings.TrimSpace(string(typed))); strings.EqualFold(string(*d), string(local)) {
		*d = local
	}
	return remote.CheckDestination(string(*d))
}

// hosts names and prices the machines. --name is the only host's, or else this machine's.
func (f runFlags) hosts() ([]bench.Host, error) {
	listed := f.Host
	if len(listed) == 0 {
		listed = []destination{local}
	}
	if f.Name != "" && len(listed) > 1 && !slices.Contains(listed, local) {
		return nil, errors.New("--name is this machine's, and --host does not list local; leave it out, since each host goes by its destination")
	}
	hosts := make([]bench.Host, len(listed))
	for i, d := range listed {
		switch {
		case slices.Contains(listed[:i], d):
			return nil, fmt.Errorf("--host lists %s twice, and its lanes would slow each other down; to run them again, use --repeat", d)
		case d == local && f.Name == "" && slices.Contains(listed, destination(f.machineName())):
			hosts[i].Name = string(local)
		case d == local:
			hosts[i].Name = f.machineName()
		case len(listed) == 1:
			hosts[i] = bench.Host{Name: cmp.Or(f.Name, string(d)), Dial: remote.Host(d).Dial}
		default:
			hosts[i] = bench.Host{Name: string(d), Dial: remote.Host(d).Dial}
		}
		if slices.ContainsFunc(hosts[:i], func(h bench.Host) bool { return h.Name == hosts[i].Name }) {
			return nil, fmt.Errorf("this machine and a host are both called %s, so their results could not be told apart; give this one another --name", hosts[i].Name)
		}
	}
	for _, p := range f.Price.list {
		i := slices.IndexFunc(listed, func(d destination) bool { return strings.EqualFold(string(d), p.name) })
		if i < 0 {
			i = slices.IndexFunc(hosts, func(h bench.Host) bool { return h.Name == p.name || p.name == "" && len(hosts) == 1 })
		}
		switch {
		case i >= 0:
			hosts[i].PricePerHour = new(float64(p.perHour))
		case p.name == "":
			return nil, fmt.Errorf("--price: with several hosts, say whose it is, as in %s=%v", listed[len(listed)-1], p.perHour)
		default:
			return nil, fmt.Errorf("--price: %q is not among the hosts; name one of %v", p.name, listed)
		}
	}
	return hosts, nil
}

// remoteLanesCommand is what a console starts on a host.
type remoteLanesCommand struct{}

func (remoteLanesCommand) Run(ctx context.Context) (err error) {
	withRuns(func() { err = remote.Serve(ctx) })
	return err
}
