package checks

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gpubench-tui/internal/bench"
	"gpubench-tui/tui/internal/entry"
)

// field is one of the flags of check.
type field struct {
	flag, label string
	// otherwise is what stands if it has no value.
	otherwise, help string
	// choices are the values that the arrow keys offer.
	choices []string
}

var fields = []field{
	{"expect", "Sold as", "anything", "Such as 8xH100. The check fails if the machine has other GPUs.", nil},
	{"device", "GPUs", "all", "cpu for none, or some, as in cuda:1 or cuda:0+1.", []string{"", "cpu"}},
	{"duration", "Length", "60s", "Time beyond a minute goes to the sustained load, which finds a card that overheats.", []string{"", "5m", "15m", "20s"}},
	{"path", "Disk", "the working folder's", "A folder on the disk that your data will be on.", nil},
	{"host", "Host", "this machine", "A rental site's ssh line, or a list of hosts to check side by side, such as local,gpu-vm.", nil},
	{"price", "Price", "none", "By the hour, for the cost of a TFLOP/s. With several hosts: local=0.20,gpu-vm=2.49.", nil},
}

// sharedFlags mean the same to run and to check.
var sharedFlags = []string{"host", "linger", "price", "currency", "name", "no-history"}

func (s *Screen) arguments() (arguments []string) {
	for _, flag := range slices.Sorted(maps.Keys(s.values)) {
		value := s.values[flag]
		if flag == "path" && s.values["host"] == "" {
			value = entry.Expand(value)
		}
		if value != "" {
			arguments = append(arguments, "--"+flag+"="+value)
		}
	}
	return arguments
}

// refusals is why machines would not have the request, or nil.
func refusals(state bench.CheckSnapshot) (err error) {
	for _, machine := range state.Machines {
		if machine.Refused && machine.Remote {
			err = errors.Join(err, fmt.Errorf("on %s: %s", machine.Run.Name, *machine.Run.Error))
		} else if machine.Refused {
			err = errors.Join(err, errors.New(*machine.Run.Error))
		}
	}
	return err
}
