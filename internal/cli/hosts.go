package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/remote"
)

// destination is a flag's host, as remote.ParseHost reads it, or local.
type destination struct {
	remote.Host
	typed string
}

const local = "local"

func (d *destination) UnmarshalText(typed []byte) (err error) {
	d.typed = strings.TrimSpace(string(typed))
	if d.Host, err = remote.ParseHost(d.typed); strings.EqualFold(d.Host.String(), local) {
		d.Destination = local
	}
	return err
}

// String is text that the flag reads back.
func (d destination) String() string { return strings.ReplaceAll(d.typed, ",", `\,`) }

func (d destination) isLocal() bool { return d.Host.String() == local }

// nameAmong is what a host is called if it was given no name: its destination, with the port if only that tells it from another.
func (d destination) nameAmong(listed []destination) string {
	if slices.ContainsFunc(listed, func(other destination) bool { return other.Destination == d.Destination && other.Port != d.Port }) {
		return d.Address()
	}
	return d.Destination
}

// lingerFlag goes with --host.
type lingerFlag struct {
	Linger linger `default:"10m" placeholder:"10m" help:"How long a host goes on when its connection is cut; 0 stops it."`
}

// linger is a span that may be 0.
type linger span

func (l *linger) UnmarshalText(typed []byte) error {
	if zero, err := time.ParseDuration(string(typed)); err == nil && zero == 0 {
		*l = 0
		return nil
	}
	return (*span)(l).UnmarshalText(typed)
}

// machineFlags are the flags of a command that say where it runs.
type machineFlags struct {
	Host  []destination
	Price prices
	lingerFlag
	resultFlags
}

// hosts names and prices the machines. --name is the only host's, or else this machine's.
func (f machineFlags) hosts() ([]bench.Host, error) {
	listed := f.Host
	if len(listed) == 0 {
		listed = []destination{{Host: remote.Host{Destination: local}}}
	}
	if f.Name != "" && len(listed) > 1 && !slices.ContainsFunc(listed, destination.isLocal) {
		return nil, errors.New("--name is this machine's, and --host does not list local; leave it out, and name a host as in --host NAME=DESTINATION")
	}
	hosts := make([]bench.Host, len(listed))
	for i, d := range listed {
		if slices.ContainsFunc(listed[:i], func(other destination) bool { return other.Address() == d.Address() }) {
			return nil, fmt.Errorf("--host lists %s twice, and its lanes would slow each other down; to run them again, use --repeat", d.Address())
		}
		hosts[i] = bench.Host{Name: f.nameOf(d, listed), Currency: f.currency()}
		if !d.isLocal() {
			d.Linger, d.Keep = time.Duration(f.Linger), f.keep()
			hosts[i].Dial, hosts[i].Lingers = d.Dial, f.Linger > 0
		}
		if slices.ContainsFunc(hosts[:i], func(h bench.Host) bool { return h.Name == hosts[i].Name }) {
			return nil, fmt.Errorf("two machines are both called %s, so their results could not be told apart; give this one another --name, or a host one as in --host NAME=DESTINATION", hosts[i].Name)
		}
	}
	return hosts, f.price(hosts, listed)
}

func (f machineFlags) nameOf(d destination, listed []destination) string {
	takesOwnName := func(other destination) bool {
		return !other.isLocal() && cmp.Or(other.Name, other.nameAmong(listed)) == f.machineName()
	}
	switch {
	case d.isLocal() && f.Name == "" && slices.ContainsFunc(listed, takesOwnName):
		return cmp.Or(d.Name, local)
	case d.isLocal():
		return cmp.Or(d.Name, f.machineName())
	case len(listed) == 1:
		return cmp.Or(d.Name, f.Name, d.Destination)
	}
	return cmp.Or(d.Name, d.nameAmong(listed))
}

// price gives each price to the host that it names: as results do, or else by its address.
func (f machineFlags) price(hosts []bench.Host, listed []destination) error {
	var names []string
	for i, d := range listed {
		if names = append(names, hosts[i].Name); d.isLocal() && d.Name == "" {
			names[i] = local
		}
	}
	for _, p := range f.Price.list {
		i := slices.Index(names, p.name)
		if i < 0 {
			i = slices.IndexFunc(listed, func(d destination) bool {
				return strings.EqualFold(d.Address(), p.name) || strings.EqualFold(d.nameAmong(listed), p.name)
			})
		}
		if i < 0 {
			i = slices.IndexFunc(hosts, func(h bench.Host) bool { return strings.EqualFold(h.Name, p.name) || p.name == "" && len(hosts) == 1 })
		}
		switch {
		case i >= 0:
			hosts[i].PricePerHour = new(float64(p.perHour))
		case p.name == "":
			return fmt.Errorf("--price: with several hosts, say whose it is, as in %s=%v", names[len(names)-1], p.perHour)
		default:
			return fmt.Errorf("--price: %q is not among the hosts; name one of: %s", p.name, strings.Join(names, ", "))
		}
	}
	return nil
}
