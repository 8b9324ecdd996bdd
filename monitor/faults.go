//go:build cgo

package monitor

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func (d *driver) health() []Health {
	all := make([]Health, len(d.devices))
	for i, dev := range d.devices {
		if dev.status == nvml.SUCCESS {
			d.readLink(dev.handle, &all[i])
			d.readMemoryFaults(dev.handle, &all[i])
			all[i].Xids = d.xids(dev)
		}
	}
	return all
}

// count reads an integer, and is nil if the call fails or reports none.
func count[T int | uint64](d *driver, symbol string, call func() (T, nvml.Return)) *int64 {
	value, status := query(d, symbol, call)
	if status != nvml.SUCCESS || reported(uint32(value)) == nil {
		return nil
	}
	return new(int64(value))
}

func (d *driver) readLink(handle nvml.Device, h *Health) {
	figure := func(symbol string, call func() (int, nvml.Return)) int {
		if value := count(d, symbol, call); value != nil {
			return int(*value)
		}
		return 0
	}
	h.Link = Link{
		figure("nvmlDeviceGetCurrPcieLinkGeneration", handle.GetCurrPcieLinkGeneration),
		figure("nvmlDeviceGetCurrPcieLinkWidth", handle.GetCurrPcieLinkWidth),
	}
	h.MaxLink = Link{
		figure("nvmlDeviceGetMaxPcieLinkGeneration", handle.GetMaxPcieLinkGeneration),
		figure("nvmlDeviceGetMaxPcieLinkWidth", handle.GetMaxPcieLinkWidth),
	}
	h.Replays = count(d, "nvmlDeviceGetPcieReplayCounter", handle.GetPcieReplayCounter)
	h.MIG = nvml.DEVICE_MIG_ENABLE == figure("nvmlDeviceGetMigMode", func() (int, nvml.Return) {
		current, _, status := handle.GetMigMode()
		return current, status
	})
}

func (d *driver) readMemoryFaults(handle nvml.Device, h *Health) {
	total := func(kind nvml.MemoryErrorType) *int64 {
		return count(d, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) { return handle.GetTotalEccErrors(kind, nvml.VOLATILE_ECC) })
	}
	h.UncorrectedErrors, h.CorrectedErrors = total(nvml.MEMORY_ERROR_TYPE_UNCORRECTED), total(nvml.MEMORY_ERROR_TYPE_CORRECTED)
	h.CorrectedSRAMErrors = count(d, "nvmlDeviceGetMemoryErrorCounter", func() (uint64, nvml.Return) {
		return handle.GetMemoryErrorCounter(nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC, nvml.MEMORY_LOCATION_SRAM)
	})
	h.RemappedRows = count(d, "nvmlDeviceGetRemappedRows", func() (int, nvml.Return) {
		_, rows, pending, failed, status := handle.GetRemappedRows()
		if status == nvml.SUCCESS {
			h.RepairPending, h.RepairFailed = pending, failed
		}
		return rows, status
	})
	h.RetiredPages = count(d, "nvmlDeviceGetRetiredPages", func() (int, nvml.Return) {
		single, status := handle.GetRetiredPages(nvml.PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS)
		double, _ := handle.GetRetiredPages(nvml.PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR)
		return len(single) + len(double), status
	})
	pending, status := query(d, "nvmlDeviceGetRetiredPagesPendingStatus", handle.GetRetiredPagesPendingStatus)
	h.RepairPending = h.RepairPending || status == nvml.SUCCESS && pending == nvml.FEATURE_ENABLED
}

// xidListener holds the driver's reports of errors on one GPU.
type xidListener struct {
	tried  bool
	events nvml.EventSet // nil if the GPU has none
	seen   []int
}

var eventSymbols = []string{"nvmlEventSetCreate", "nvmlDeviceRegisterEvents", "nvmlEventSetWait_v2", "nvmlEventSetFree"}

// xids returns the Xid errors seen since its first call, which starts to listen. It is nil if the GPU cannot report them.
func (d *driver) xids(dev *device) []int {
	const mostEvents = 1000 // a failing GPU may report without end
	l := &dev.xids
	if !l.tried && d.hasAll(eventSymbols) {
		if events, status := d.library.EventSetCreate(); status == nvml.SUCCESS {
			if l.events, l.seen = events, []int{}; dev.handle.RegisterEvents(nvml.EventTypeXidCriticalError, events) != nvml.SUCCESS {
				l.close()
			}
		}
	}
	l.tried = true
	for i := 0; l.events != nil && i < mostEvents; i++ {
		event, status := l.events.Wait(0)
		if status != nvml.SUCCESS {
			break
		}
		if xid := int(event.EventData); !slices.Contains(l.seen, xid) {
			l.seen = append(l.seen, xid)
		}
	}
	return slices.Clone(l.seen)
}

func (l *xidListener) close() {
	if l.events != nil {
		_ = l.events.Free() // nothing could be done about a failure
	}
	l.events, l.seen = nil, nil
}
