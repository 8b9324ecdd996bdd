package live

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/words"
)

// place is somewhere that a run can be.
type place struct {
	device  string
	threads int
}

// places lists the usable GPUs and the CPU or, with no GPU, the CPU on many
// threads and on one. It also returns which of them a lane is in.
func (l *Screen) places(lane bench.Lane) (all []place, current place, err error) {
	if len(lane.Run.Segments) == 0 {
		return nil, place{}, l.notBegun()
	}
	if l.hostDevices() == nil {
		return nil, place{}, errors.New("the GPUs are not known yet; try again in a moment")
	}
	threads := lane.Job.Threads
	if threads <= 1 {
		threads = l.inView().Threads
	}
	for _, device := range l.hostDevices() {
		if device.Unusable == "" {
			all = append(all, place{device.Name, threads})
		}
	}
	config := lane.Setup.Config
	switch {
	case len(all) > 1:
		if began := lane.Run.Segments[0].Device; strings.Contains(began, "+") {
			all = slices.Insert(all, 0, place{device: began}) // several GPUs, to come back to
		}
		for i := range all {
			all[i].threads = config.Threads
		}
	case threads == 1:
		return nil, place{}, errors.New("there is no other device: the machine has one core and no usable GPU")
	default:
		all = append(all, place{words.CPU, 1})
	}
	return all, place{config.Device, config.Threads}, nil
}

// compare probes the CPU for a GPU, and for the CPU the first other place.
func (l *Screen) compare() error {
	lane := l.state.Lanes[l.subject()]
	all, current, err := l.places(lane)
	if err != nil {
		return err
	}
	other := pick.Cycle(all, current, 1)
	if current.device != words.CPU {
		other = pick.Last(all)
	}
	return l.session.Compare(l.subject(), other.device, other.threads)
}

func (l *Screen) nextDevice() error {
	lane := l.state.Lanes[l.focus()]
	all, current, err := l.places(lane)
	if err != nil {
		return err
	}
	to := next(all, current, place{l.asked.Device, l.asked.Threads})
	l.asked.Device, l.asked.Threads = to.device, to.threads
	change := engine.Control{Device: to.device, Threads: to.threads}
	if lane.Setup.Config.Pipeline == "device" && to.device == words.CPU {
		change.Pipeline = "auto"
	}
	return l.steer(change)
}

func (l *Screen) nextPrecision() (err error) {
	lane := l.state.Lanes[l.focus()]
	if len(lane.Run.Segments) == 0 {
		return l.notBegun()
	}
	if l.asked.Precision, err = precisionAfter(lane.Setup, l.asked.Precision); err != nil {
		return err
	}
	return l.steer(engine.Control{Precision: l.asked.Precision})
}

// precisionAfter goes from fp32 straight to the GPU's best, and then back down. The first change of a run in any other is to fp32.
func precisionAfter(setup engine.Setup, asked string) (string, error) {
	names := slices.Clone(setup.Device.Precisions)
	switch {
	case setup.Config.Device == words.CPU:
		return "", errors.New("the CPU always computes in fp32; only a run on a GPU can change its precision")
	case len(names) < 2:
		return "", errors.New("this GPU has no tensor cores, so it computes in fp32 only")
	case asked == "" && setup.Config.Precision != "fp32":
		return "fp32", nil
	}
	slices.Reverse(names)
	return next(names, setup.Config.Precision, asked), nil
}

func (l *Screen) nextAugment() error {
	lane := l.state.Lanes[l.focus()]
	if lane.Job.Preset.IsTransformer() {
		return errors.New("a transformer reads tokens, which have no augmentation")
	}
	names := presets.AugmentNames()
	if own := lane.Job.Preset.Data.Augment.Name(); !slices.Contains(names, own) {
		names = append(names, own)
	}
	l.asked.Augment = next(names, lane.Setup.Config.Augment, l.asked.Augment)
	return l.steer(engine.Control{Augment: l.asked.Augment})
}

func (l *Screen) nextPipeline() error {
	lane := l.state.Lanes[l.focus()]
	if lane.Job.Preset.IsTransformer() {
		return errors.New("a transformer's tokens need no decoding, so it has only one input pipeline")
	}
	config := lane.Setup.Config
	names := []string{"stream", "cached"}
	if config.Device != words.CPU {
		names = append(names, "device")
	}
	l.asked.Pipeline = next(names, config.Pipeline, l.asked.Pipeline)
	return l.steer(engine.Control{Pipeline: l.asked.Pipeline})
}

// next returns the choice after the one last asked for, other than the current one.
func next[T comparable](choices []T, current, asked T) T {
	choice := pick.Cycle(choices, cmp.Or(asked, current), 1)
	if choice == current {
		return pick.Cycle(choices, choice, 1)
	}
	return choice
}

// steer resumes a paused run, since a change is made between two steps.
func (l *Screen) steer(change engine.Control) error {
	if len(l.state.Lanes[l.focus()].Run.Segments) == 0 {
		l.asked = engine.Control{}
		return l.notBegun()
	}
	if l.inView().Current < 0 {
		l.asked = engine.Control{}
		return errors.New("nothing is running" + l.onHost())
	}
	if err := l.session.Steer(l.host, change); err != nil {
		return err
	}
	l.session.Pause(false)
	return nil
}

// notBegun is the answer to a key while the lane in focus has not trained.
func (l *Screen) notBegun() error {
	if l.inView().Current < 0 && l.dueOn(l.host) < 0 {
		return errors.New("the run" + l.onHost() + " ended before it began to train")
	}
	return errors.New("the run" + l.onHost() + " has not begun yet")
}

func (l *Screen) togglePause() error {
	l.session.Pause(!l.state.Paused)
	return nil
}

func (l *Screen) stop() error {
	l.session.Stop()
	return nil
}
