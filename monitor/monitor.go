// Package monitor reads the machine: NVIDIA GPUs through NVML, and the CPU and
// memory as a container allows them. It knows nothing of training.
package monitor

import (
	"runtime"
	"sync"
	"time"

	"gpubench-tui/internal/limits"
)

// A Monitor takes readings. Any goroutine may use it.
type Monitor struct {
	mutex          sync.Mutex
	cpu            cpuMeter
	disks, network rateMeter
	driver         func() *driver
}

// Open returns at once and never fails: a Sample says what cannot be read.
// Waking idle GPUs can take seconds, so NVML starts in the background, and the
// first call of a method waits for it.
func Open() *Monitor {
	m := &Monitor{driver: sync.OnceValue(func() *driver { return openDriver(libraryPaths) })}
	m.cpu.update(readCPUCounters())
	go m.driver()
	return m
}

// Machine describes the hardware and its drivers.
func (m *Monitor) Machine() Machine {
	machine := Machine{
		CPUModel:     cpuModel(),
		Cores:        limits.Cores(),
		OS:           operatingSystem(),
		Architecture: runtime.GOARCH,
	}
	if total, _, err := limits.Memory(); err == nil {
		machine.RAMBytes = &total
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.driver().describe(&machine)
	return machine
}

// Sample takes every reading once, and leaves out those that cannot be true. CPU percents
// cover the time since the last Sample, so give each periodic reader a Monitor of its own.
func (m *Monitor) Sample() Sample {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	nvidia := m.driver()
	sample := Sample{Time: time.Now(), Host: readHostMemory()}
	sample.Host.CPUPercent, sample.Host.CorePercents = m.cpu.update(readCPUCounters())
	sample.Host.StolenPercent, sample.Host.QuotaThrottledPercent = m.cpu.stolenPercent(), m.cpu.throttledPercent()
	sample.Host.ProcessCPUSeconds = processCPUSeconds()
	sample.GPUs, sample.GPUError = nvidia.sample(sample.Time)
	return sample
}

// Close releases NVML. Later samples hold only the host's readings.
func (m *Monitor) Close() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.driver().close()
}
