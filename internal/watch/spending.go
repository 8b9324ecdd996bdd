package watch

import (
	"math"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
)

// sign is a reason to think that start-up is over. A later one in this list is a better one.
type sign int

const (
	noSign sign = iota
	timePassed
	loaderStarted
	gpuWorked
	stepPrinted
)

// spending adds up where a program's time goes. It does no I/O.
type spending struct {
	sign    sign
	stretch stretch
	// last is the tree's usage at the look before, and earlierBytes what it had read before the watch.
	last                   usage
	earlierBytes           uint64
	peakShmBytes, shmBytes uint64
	stacksNote             string
}

// stretch is the time since the best sign.
type stretch struct {
	seconds, cpuSeconds, diskBytes float64
	main, workers                  spent
	// These are the times for which there were workers, and for which those were a DataLoader's.
	workerSeconds, loaderSeconds float64
	mainStacks, workerStacks     stacks
}

// see begins the stretch again at a better sign than any so far.
func (s *spending) see(seen sign) {
	if seen > s.sign {
		s.sign, s.stretch = seen, stretch{}
	}
}

// add takes in a look. The time since the one before does not count if the program was suspended in it.
func (s *spending) add(in interval, program usage, suspended bool) {
	last := s.last
	s.last = program
	if in.shmBytes > 0 {
		s.peakShmBytes, s.shmBytes = max(s.peakShmBytes, in.shmUsedBytes), in.shmBytes
	}
	if suspended || in.seconds <= 0 || in.roles.main == 0 {
		return
	}
	t := &s.stretch
	t.seconds, t.cpuSeconds = t.seconds+in.seconds, t.cpuSeconds+program.cpuSeconds-last.cpuSeconds
	t.diskBytes += float64(program.diskBytes - last.diskBytes)
	t.main.add(in.main)
	t.workers.add(in.workers)
	if in.workers.seconds > 0 {
		t.workerSeconds += in.seconds
	}
	if in.workers.seconds > 0 && in.roles.dataLoader {
		t.loaderSeconds += in.seconds
	}
}

// sum shares nothing that will change. It is nil until there have been two looks.
func (s *spending) sum() *result.Processes {
	t := s.stretch
	if t.seconds == 0 && s.sign == noSign {
		return nil
	}
	p := &result.Processes{Seconds: t.seconds, Steady: s.sign > noSign, Main: t.main.split(1)}
	if t.workerSeconds > t.seconds/2 {
		p.Workers, p.DataLoader = t.workers.split(int(math.Round(t.workers.seconds/t.workerSeconds))), t.loaderSeconds > t.workerSeconds/2
		p.Workers.Stacks = t.workerStacks.sum()
	}
	if p.Main != nil {
		others := t.cpuSeconds - t.main.ran
		if p.Workers != nil {
			others -= t.workers.ran
		}
		p.Main.Stacks, p.OtherCores = t.mainStacks.sum(), number.Of(max(others, 0)/t.seconds)
	}
	if t.mainStacks.samples == 0 {
		p.StacksNote = s.stacksNote
	}
	if s.last.diskKnown {
		p.DiskReadBytes, p.DiskReadBytesPerSecond = new(s.last.diskBytes-s.earlierBytes), number.Of(t.diskBytes/t.seconds)
	}
	if s.shmBytes > 0 {
		p.PeakShmBytes, p.ShmBytes = new(s.peakShmBytes), new(s.shmBytes)
	}
	return p
}
