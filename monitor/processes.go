//go:build cgo

package monitor

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// The calls that list a GPU's processes, without their version suffixes.
const (
	computeProcesses  = "nvmlDeviceGetComputeRunningProcesses"
	graphicsProcesses = "nvmlDeviceGetGraphicsRunningProcesses"
)

// processVersions lists the versions of those calls, newest first, with the sizes that their entries
// may have. The header says 24 bytes, but early 535 drivers write 32 under the same name.
var processVersions = []struct {
	suffix     string
	entryBytes []int
}{{"_v3", []int{24, 32}}, {"_v2", []int{24, 32}}, {"", []int{16}}}

const (
	// slotBytes is the room left for each entry: twice the largest that is known.
	slotBytes     = 64
	mostProcesses = 1 << 14
	// Every version of an entry has the id at offset 0, and the memory here.
	memoryOffset = 8
)

// processes makes one of the calls, and returns nil if the GPU does not answer it.
// It takes names from the earlier list where it can.
func (d directDevice) processes(call string, earlier []GPUProcess) []GPUProcess {
	for _, version := range processVersions {
		buffer, count, status := d.processEntries(call + version.suffix)
		if status == nvml.ERROR_FUNCTION_NOT_FOUND {
			continue
		}
		if status != nvml.SUCCESS {
			return nil
		}
		processes := decodeProcesses(buffer, count, version.entryBytes)
		for i, process := range processes {
			if known := slices.IndexFunc(earlier, func(p GPUProcess) bool { return p.PID == process.PID }); known >= 0 {
				processes[i].Name = earlier[known].Name
			} else {
				processes[i].Name = processName("/proc", process.PID)
			}
		}
		return processes
	}
	return nil
}

// processEntries grows a zeroed buffer until the list fits.
func (d directDevice) processEntries(symbol string) (buffer []byte, count int, status nvml.Return) {
	for capacity := 16; capacity <= mostProcesses; capacity = 2 * max(capacity, count) {
		buffer = make([]byte, capacity*slotBytes)
		count, status = d.listProcesses(symbol, buffer, capacity)
		if status != nvml.ERROR_INSUFFICIENT_SIZE && count <= capacity {
			return buffer, count, status
		}
	}
	return nil, 0, nvml.ERROR_INSUFFICIENT_SIZE
}

// decodeProcesses reads entries by the first size that fits what the driver wrote:
// every entry has an id, and nothing follows the last. It returns nil if no size does.
func decodeProcesses(buffer []byte, count int, entryBytes []int) []GPUProcess {
	written := len(bytes.TrimRight(buffer, "\x00"))
	for _, size := range entryBytes {
		processes := make([]GPUProcess, count)
		for i := range processes {
			entry := buffer[i*size:]
			processes[i].PID = int(binary.NativeEndian.Uint32(entry))
			processes[i].MemoryBytes = reported(binary.NativeEndian.Uint64(entry[memoryOffset:]))
		}
		if count == 0 || written <= count*size && !slices.ContainsFunc(processes, func(p GPUProcess) bool { return p.PID == 0 }) {
			return processes
		}
	}
	return nil
}

// hostNamespace is the kernel's fixed name for the first namespace of process ids.
const hostNamespace = "pid:[4026531836]"

// processName is empty unless the id means the same process here as to the
// driver. In a container NVML may give the host's ids, and then only a process
// that has CUDA loaded is believed to be the one.
func processName(proc string, pid int) string {
	folder := proc + "/" + strconv.Itoa(pid)
	if namespace, _ := os.Readlink(proc + "/self/ns/pid"); namespace != hostNamespace {
		if maps, _ := os.ReadFile(folder + "/maps"); !bytes.Contains(maps, []byte("/libcuda.so")) {
			return ""
		}
	}
	name, _ := os.ReadFile(folder + "/comm")
	return plainText(string(name))
}
