package hostprobe

import (
	"fmt"
	"io/fs"
	"path"
)

// cachePerThread is the least cache assumed for a thread, since a virtual machine
// may describe none, or one cache where its threads really have several.
const cachePerThread = 4 << 20

// cacheBytes returns how much last-level cache some threads can fill from the allowed
// cores. cpus is /sys/devices/system/cpu.
func cacheBytes(cpus fs.FS, allowed []int, threads int) int {
	largest, sharers := 0, map[string]bool{}
	for _, core := range allowed {
		size, sharedBy := largestCache(cpus, core)
		largest, sharers[sharedBy] = max(largest, size), true
	}
	return max(largest*min(len(sharers), threads), threads*cachePerThread)
}

// largestCache returns the size of a core's largest cache, or 0, and the cores that share it.
func largestCache(cpus fs.FS, core int) (bytes int, sharedBy string) {
	sizeFiles, _ := fs.Glob(cpus, fmt.Sprintf("cpu%d/cache/index*/size", core))
	for _, file := range sizeFiles {
		size, _ := fs.ReadFile(cpus, file)
		var kibibytes int
		if _, err := fmt.Sscanf(string(size), "%dK", &kibibytes); err == nil && kibibytes<<10 > bytes {
			cores, _ := fs.ReadFile(cpus, path.Join(path.Dir(file), "shared_cpu_list"))
			bytes, sharedBy = kibibytes<<10, string(cores)
		}
	}
	return bytes, sharedBy
}
