//go:build !cgo

package monitor

import (
	"time"

	"gpubench-tui/internal/version"
)

var libraryPaths []string

// A driver has no GPUs, and says why, since NVML cannot be loaded without cgo.
type driver struct{}

func openDriver([]string) *driver                 { return &driver{} }
func (*driver) describe(machine *Machine)         { machine.GPUs = []GPUDevice{} }
func (*driver) sample(time.Time) ([]GPU, *string) { return []GPU{}, new(version.ErrNoCgo.Error()) }
func (*driver) health() []Health                  { return []Health{} }
func (*driver) pcieRates() []Rates                { return []Rates{} }
func (*driver) close()                            {}
