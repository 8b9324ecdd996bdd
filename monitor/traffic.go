package monitor

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/net"
)

// Traffic holds the rates at which data moves. They are the whole machine's, other programs' included.
type Traffic struct {
	// Disk is read (In) and written (Out) on the physical disks. A network file system's traffic is in Network.
	Disk Rates `json:"disk"`
	// Network is received (In) and sent (Out) on the physical interfaces or, in a container, on its own.
	Network Rates `json:"network"`
	// PCIe is to (In) and from (Out) each GPU, in the order of Sample.GPUs.
	PCIe []Rates `json:"pcie"`
}

// Rates is the traffic in two directions. One that could not be measured is nil.
type Rates struct {
	InBytesPerSecond  *float64 `json:"in_bytes_per_second"`
	OutBytesPerSecond *float64 `json:"out_bytes_per_second"`
}

// Traffic measures disk and network since the last call, so the first has neither. It is no part of a Sample
// because it is slow: NVML watches each GPU's bus for 20 ms in each direction. Call it about once a second.
func (m *Monitor) Traffic() Traffic {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	pcie, now := m.driver().pcieRates(), time.Now()
	return Traffic{Disk: m.disks.update(diskCounters(), now), Network: m.network.update(networkCounters(), now), PCIe: pcie}
}

type byteTotals struct{ in, out uint64 }

// byteCounters has the running totals of each disk or interface, by its name.
type byteCounters map[string]byteTotals

// physical keeps the devices that are hardware, given the folder of /sys that lists their kind. The
// others, such as partitions, RAID arrays and bridges, would count the same bytes again.
func (c byteCounters) physical(folder string) byteCounters {
	kept := byteCounters{}
	for name, totals := range c {
		if _, err := os.Stat(filepath.Join(folder, name, "device")); err == nil {
			kept[name] = totals
		}
	}
	return kept
}

func diskCounters() byteCounters {
	counters := byteCounters{}
	disks, _ := disk.IOCounters() // Without them the rates are nil.
	for name, totals := range disks {
		counters[name] = byteTotals{totals.ReadBytes, totals.WriteBytes}
	}
	return counters.physical("/sys/block")
}

func networkCounters() byteCounters {
	if runtime.GOOS != "linux" { // nothing tells a tunnel from the interface that carries it
		return nil
	}
	counters := byteCounters{}
	interfaces, _ := net.IOCounters(true) // Without them the rates are nil.
	for _, totals := range slices.DeleteFunc(interfaces, func(i net.IOCountersStat) bool { return i.Name == "lo" }) {
		counters[totals.Name] = byteTotals{totals.BytesRecv, totals.BytesSent}
	}
	if physical := counters.physical("/sys/class/net"); len(physical) > 0 {
		return physical
	}
	return counters
}

// A rateMeter turns successive counters into rates.
type rateMeter struct {
	last   byteCounters
	readAt time.Time
}

// update leaves out a device that is new, or whose counters were reset.
func (m *rateMeter) update(counters byteCounters, now time.Time) (rates Rates) {
	var in, out float64
	seconds := now.Sub(m.readAt).Seconds()
	for name, after := range counters {
		if before, known := m.last[name]; known && after.in >= before.in && after.out >= before.out && seconds > 0 {
			in, out = in+float64(after.in-before.in)/seconds, out+float64(after.out-before.out)/seconds
			rates = Rates{&in, &out}
		}
	}
	m.last, m.readAt = counters, now
	return rates
}
