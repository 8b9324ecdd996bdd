package bench

import (
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
)

// aspects are what one job may resolve to differently on two hosts.
var aspects = []struct {
	name string
	of   func(engine.Setup) string
}{
	{"kernels", func(s engine.Setup) string { return s.Config.Kernels }},
	{"precision", func(s engine.Setup) string { return s.Config.Precision }},
	{"pipeline", func(s engine.Setup) string { return s.Config.Pipeline }},
	{"data", func(s engine.Setup) string {
		if s.Data.ComputeOnly { // whose epoch is rounded up to whole steps of all the GPUs
			return "random samples"
		}
		return fmt.Sprintf("%s (fingerprint %s)", text.Plural(s.Data.TrainSamples+s.Data.TestSamples, "sample"), s.Data.Fingerprint)
	}},
}

// differences says, of the hosts that have had their dry runs, what would make a race between them uneven.
func (s *Session) differences() []string {
	var notes []string
	for i, h := range s.hosts {
		for _, other := range s.hosts[:i] {
			if h.sharesMachineWith(other) {
				notes = append(notes, fmt.Sprintf("%s and %s are the same machine, so their lanes may slow each other down.", other.Name, h.Name))
				break
			}
		}
	}

	var jobs [][]*lane // each with its first lane on every host
	places := make([]int, len(s.hosts))
	for _, l := range s.lanes {
		if l.Repeat > 1 || isProbe(l) {
			continue
		}
		place := places[l.Host]
		if places[l.Host]++; place == len(jobs) {
			jobs = append(jobs, nil)
		}
		if l.Setup.Data.Source != "" {
			jobs[place] = append(jobs[place], l)
		}
	}
	for _, aspect := range aspects {
		var differences text.Groups
		differing := 0
		for _, lanes := range jobs {
			var values text.Groups
			for _, l := range lanes {
				values.Add(aspect.of(l.Setup), s.hosts[l.Host].Name)
			}
			if len(values) < 2 {
				continue
			}
			differing++
			var parts []string
			for _, value := range values {
				parts = append(parts, value.Key+" on "+strings.Join(value.Members, ", "))
			}
			for _, l := range lanes {
				differences.Add(strings.Join(parts, "; "), l.Letter)
			}
		}
		for _, difference := range differences {
			where := ""
			if len(differences) > 1 || differing < len(jobs) {
				slices.SortFunc(difference.Members, byLetter)
				where = " (lanes " + text.List(difference.Members, 12) + ")"
			}
			notes = append(notes, fmt.Sprintf("Hosts differ in %s%s: %s.", aspect.name, where, difference.Key))
		}
	}
	return notes
}

func byLetter(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

func (h *host) sharesMachineWith(other *host) bool {
	return h != other && h.identity.Boot != "" && h.identity.Boot == other.identity.Boot
}
