//go:build cgo

package monitor

import (
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// pcieRates watches all the GPUs at once.
func (d *driver) pcieRates() []Rates {
	rates := make([]Rates, len(d.devices))
	var watchers sync.WaitGroup
	for i, dev := range d.devices {
		if dev.status == nvml.SUCCESS && d.has("nvmlDeviceGetPcieThroughput") {
			watchers.Go(func() {
				rates[i] = Rates{pcieRate(dev.handle, nvml.PCIE_UTIL_RX_BYTES), pcieRate(dev.handle, nvml.PCIE_UTIL_TX_BYTES)}
			})
		}
	}
	watchers.Wait()
	return rates
}

// mostPCIeBytesPerSecond is twice what sixteen lanes of PCIe 6 carry.
const mostPCIeBytesPerSecond = 256e9

func pcieRate(handle nvml.Device, direction nvml.PcieUtilCounter) *float64 {
	kibibytes, status := handle.GetPcieThroughput(direction)
	if status != nvml.SUCCESS {
		return nil
	}
	return within(new(1024*float64(kibibytes)), 0, mostPCIeBytesPerSecond)
}
