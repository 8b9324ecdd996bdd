//go:build cgo

package monitor

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// NVML refreshes the counters every 100 ms.
const shortestActivityWindow = 150 * time.Millisecond

var activitySymbols = []string{"nvmlGpmSampleAlloc", "nvmlGpmSampleFree", "nvmlGpmSampleGet", "nvmlGpmMetricsGet"}

// An activityMeter reads the performance counters (GPM) of a GPU from Hopper on.
// Whatever goes wrong with them, they are just missing.
type activityMeter struct {
	counters                 []nvml.GpmSample // the earlier and the later; none if unsupported
	takenAt                  time.Time        // of the earlier; zero if it holds nothing
	smPercent, tensorPercent *float64
}

func (d *driver) openActivity(device directDevice) (meter activityMeter) {
	if !d.hasAll(activitySymbols) || !device.hasActivityCounters() {
		return meter
	}
	for range 2 {
		counters, status := d.library.GpmSampleAlloc()
		if status != nvml.SUCCESS {
			meter.close()
			break
		}
		meter.counters = append(meter.counters, counters)
	}
	return meter
}

func (m *activityMeter) close() {
	for _, counters := range m.counters {
		_ = counters.Free() // Nothing could be done about a failure.
	}
	m.counters = nil
}

// update measures the time since the last update, if that is long enough.
func (m *activityMeter) update(library nvml.Interface, handle nvml.Device) {
	window := slowReadingsEvery
	if m.smPercent == nil {
		window = shortestActivityWindow
	}
	if m.counters == nil || time.Since(m.takenAt) < window {
		return
	}
	m.smPercent, m.tensorPercent = nil, nil
	if handle.GpmSampleGet(m.counters[1]) != nvml.SUCCESS {
		m.takenAt = time.Time{}
		return
	}
	request := nvml.GpmMetricsGetType{NumMetrics: 2, Sample1: m.counters[0], Sample2: m.counters[1]}
	request.Metrics[0].MetricId = uint32(nvml.GPM_METRIC_SM_UTIL)
	request.Metrics[1].MetricId = uint32(nvml.GPM_METRIC_ANY_TENSOR_UTIL)
	if !m.takenAt.IsZero() && library.GpmMetricsGet(&request) == nvml.SUCCESS {
		m.smPercent, m.tensorPercent = metricPercent(request.Metrics[0]), metricPercent(request.Metrics[1])
	}
	m.counters[0], m.counters[1], m.takenAt = m.counters[1], m.counters[0], time.Now()
}

func metricPercent(metric nvml.GpmMetric) *float64 {
	if nvml.Return(metric.NvmlReturn) == nvml.SUCCESS {
		return &metric.Value
	}
	return nil
}
