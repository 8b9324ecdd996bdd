package monitor

import (
	"bytes"
	"os"
	"slices"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// processSymbols are the versions of one call. go-nvml makes the newest that the library has.
var processSymbols = []string{
	"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses",
}

// processes lists a GPU's compute processes, taking names from the list before where it can.
func (d *driver) processes(handle nvml.Device, earlier []GPUProcess) []GPUProcess {
	bindingMutex.Lock()
	defer bindingMutex.Unlock()
	if !slices.ContainsFunc(processSymbols, d.has) {
		return nil
	}
	infos, status := handle.GetComputeRunningProcesses()
	if status != nvml.SUCCESS {
		return nil
	}
	processes := make([]GPUProcess, len(infos))
	for i, info := range infos {
		process := GPUProcess{PID: int(info.Pid), MemoryBytes: reported(info.UsedGpuMemory)}
		if known := slices.IndexFunc(earlier, func(p GPUProcess) bool { return p.PID == process.PID }); known >= 0 {
			process.Name = earlier[known].Name
		} else {
			process.Name = processName("/proc", process.PID)
		}
		processes[i] = process
	}
	return processes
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
