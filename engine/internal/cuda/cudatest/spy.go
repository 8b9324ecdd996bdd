package cudatest

import (
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/lib/driver"
)

// Spy watches what is asked of a GPU's driver. It has no graphs, so it sees every launch.
type Spy struct {
	driver.Driver
	Launches int
	OnLaunch func()

	gpu                  *gpu.GPU
	handles, pinnedBytes int
}

// Watch puts a spy before a GPU's driver.
func Watch(g *gpu.GPU) *Spy {
	s := &Spy{Driver: g.Driver, OnLaunch: func() {}, gpu: g}
	g.Driver = s
	return s
}

func (s *Spy) made(err error) error {
	if err == nil {
		s.handles++
	}
	return err
}

// NewStream implements driver.Driver.
func (s *Spy) NewStream() (driver.Stream, error) {
	stream, err := s.Driver.NewStream()
	return stream, s.made(err)
}

// NewEvent implements driver.Driver.
func (s *Spy) NewEvent(timed bool) (driver.Event, error) {
	event, err := s.Driver.NewEvent(timed)
	return event, s.made(err)
}

// AllocPinned implements driver.Driver.
func (s *Spy) AllocPinned(elements int) ([]float32, error) {
	memory, err := s.Driver.AllocPinned(elements)
	s.pinnedBytes += 4 * len(memory)
	return memory, err
}

// FreeStream implements driver.Driver.
func (s *Spy) FreeStream(stream driver.Stream) error {
	s.handles--
	return s.Driver.FreeStream(stream)
}

// FreeEvent implements driver.Driver.
func (s *Spy) FreeEvent(event driver.Event) error {
	s.handles--
	return s.Driver.FreeEvent(event)
}

// FreePinned implements driver.Driver.
func (s *Spy) FreePinned(memory []float32) error {
	s.pinnedBytes -= 4 * len(memory)
	return s.Driver.FreePinned(memory)
}

// Launch implements driver.Driver.
func (s *Spy) Launch(stream driver.Stream, l *driver.Launch) error {
	s.Launches++
	s.OnLaunch()
	return s.Driver.Launch(stream, l)
}

// Held is the memory that has been allocated and not freed.
func (s *Spy) Held(t T) backend.Memory {
	free, err := s.gpu.FreeBytes()
	Must(t, err)
	return backend.Memory{HostBytes: int64(s.pinnedBytes), DeviceBytes: s.gpu.Properties.MemoryBytes - free}
}

// WantNothingHeld checks for leaks.
func (s *Spy) WantNothingHeld(t T) {
	t.Helper()
	if held := s.Held(t); held != (backend.Memory{}) || s.handles != 0 {
		t.Errorf("%+v and %d handles have leaked", held, s.handles)
	}
}

// FixTimes makes all the work on a GPU seem to take one time, however long the emulator takes over it.
func FixTimes(g *gpu.GPU, took time.Duration) {
	fixed := fixedTimes{g.Driver, took}
	if graphs, ok := g.Driver.(driver.Graphs); ok {
		g.Driver = struct {
			fixedTimes
			driver.Graphs
		}{fixed, graphs}
	} else {
		g.Driver = fixed
	}
}

type fixedTimes struct {
	driver.Driver
	took time.Duration
}

func (f fixedTimes) Elapsed(_, _ driver.Event) (driver.Milliseconds, error) {
	return driver.Milliseconds(f.took.Seconds() * 1000), nil
}
