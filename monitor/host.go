package monitor

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unicode"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"

	"gpubench-tui/internal/limits"
)

func cpuModel() string {
	processors, err := cpu.Info()
	if err != nil || len(processors) == 0 {
		return ""
	}
	return plainText(processors[0].ModelName)
}

// operatingSystem returns such as "ubuntu 24.04, linux 6.8.0", less any part
// that the system does not give.
func operatingSystem() string {
	distribution, _, release, _ := host.PlatformInformation()
	kernel, _ := host.KernelVersion()
	name := plainText(runtime.GOOS + " " + kernel)
	if distribution == "" {
		return name
	}
	return plainText(distribution+" "+release) + ", " + name
}

func readHostMemory() Host {
	var readings Host
	if total, available, err := limits.Memory(); err == nil {
		readings.MemoryTotalBytes, readings.MemoryUsedBytes = &total, new(total-available)
	}
	// gopsutil does not give the peak, and getrusage's can be the parent's.
	if status, err := os.ReadFile("/proc/self/status"); err == nil {
		readings.ResidentBytes = statusBytes(string(status), "VmRSS")
		readings.PeakResidentBytes = statusBytes(string(status), "VmHWM")
	}
	return readings
}

func processCPUSeconds() *float64 {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return nil
	}
	return new(float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9)
}

func statusBytes(status, field string) *uint64 {
	_, rest, _ := strings.Cut(status, "\n"+field+":")
	var kibibytes uint64
	if _, err := fmt.Sscanf(rest, "%d kB", &kibibytes); err != nil {
		return nil
	}
	return new(kibibytes * 1024)
}

// plainText makes the system's or a driver's text one line that is safe to print.
func plainText(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool {
		return r == ' ' || !unicode.IsPrint(r)
	})
	return strings.Join(words, " ")
}
