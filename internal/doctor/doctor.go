// Package doctor says what works on this machine, and the remedy for what does not.
package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/term"

	"gpubench-tui/engine"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/internal/version"
	"gpubench-tui/monitor"
	"gpubench-tui/presets"
)

// Status is the outcome of a check.
type Status string

// The statuses. A Note is a fact that keeps nothing from working as it should, such as having no GPU.
const (
	OK     Status = "ok"
	Note   Status = "note"
	Failed Status = "failed"
)

// Check is one subject. Its texts may quote a driver.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy is always there for a failure.
	Remedy *string `json:"remedy"`
}

// Report is what doctor --json writes.
type Report struct {
	Passed  bool            `json:"passed"`
	Checks  []Check         `json:"checks"`
	Machine monitor.Machine `json:"machine"`
	Devices []engine.Device `json:"devices"`
}

// facts is all that is read from the machine. The checks are pure functions of it.
type facts struct {
	machine monitor.Machine
	sample  monitor.Sample
	// devices has as Unusable any GPU that failed its proof.
	devices []engine.Device
	// onBus counts NVIDIA's GPUs on the PCI bus, with a driver or without.
	onBus       int
	cuDNN, nccl library
	vector      string
	terminal    terminal

	compute      int // the first GPU's compute capability, which decides among copies of cuDNN
	cuDNNProblem string
}

type library struct {
	nvlib.Found
	err error
}

type terminal struct {
	name          string
	columns, rows int
	err           error
}

// Examine runs every check.
func Examine(ctx context.Context) Report {
	f := gather(ctx)
	checks := f.checks()
	failed := slices.ContainsFunc(checks, func(check Check) bool { return check.Status == Failed })
	return Report{Passed: !failed, Checks: checks, Machine: f.machine, Devices: f.devices}
}

func gather(ctx context.Context) (f facts) {
	var slow sync.WaitGroup
	slow.Go(func() { f.nccl.Found, f.nccl.err = nvlib.Find(ctx, nvlib.NCCL, 0) })
	m := monitor.Open()
	defer m.Close()
	f.devices, f.machine, f.sample, f.onBus = engine.Devices(), m.Machine(), m.Sample(), gpusOnBus(pciDevices)
	for i, device := range f.devices { // after the sample, which is to show the GPUs as they were found
		if device.UUID != "" && device.Unusable == "" {
			if err := engine.ProveGPU(ctx, device.Name); err != nil {
				f.devices[i].Unusable = err.Error()
			}
		}
	}
	f.compute = firstCompute(f.devices, f.machine)
	slow.Go(func() { f.cuDNN.Found, f.cuDNN.err = nvlib.Find(ctx, nvlib.CuDNN, f.compute) })
	if preset, err := presets.Load("mnist"); err == nil {
		description, _ := engine.Describe(engine.Job{Preset: preset, Device: "cpu"}) // on an error, it names no vector unit
		f.vector = description.Config.Vector
	}
	f.terminal.name = os.Getenv("TERM")
	f.terminal.columns, f.terminal.rows, f.terminal.err = term.GetSize(os.Stdout.Fd())
	slow.Wait()
	if f.cuDNN.err == nil {
		f.cuDNNProblem = cuDNNProblem()
	}
	return f
}

// DriverFault says what is wrong with the driver, and the remedy. Both are empty if it works, or if the machine has no GPU.
func DriverFault(machine monitor.Machine, sample monitor.Sample, devices []engine.Device) (problem, remedy string) {
	f := facts{machine: machine, sample: sample, devices: devices, onBus: gpusOnBus(pciDevices)}
	for _, check := range []Check{f.driver(), f.cuda()} {
		if check.Status == Failed {
			return check.Detail, *check.Remedy
		}
	}
	return "", ""
}

const pciDevices = "/sys/bus/pci/devices"

func gpusOnBus(folder string) (count int) {
	const nvidia, displayController = "0x10de", "0x03"
	devices, _ := os.ReadDir(folder) // a sandbox may have no bus
	for _, device := range devices {
		has := func(file, prefix string) bool {
			content, _ := os.ReadFile(filepath.Join(folder, device.Name(), file))
			return strings.HasPrefix(string(content), prefix)
		}
		if has("vendor", nvidia) && has("class", displayController) {
			count++
		}
	}
	return count
}

func (f facts) checks() []Check {
	if f.cudaError() == version.ErrNoCgo.Error() {
		status := Note
		if f.onBus > 0 {
			status = Failed
		}
		return []Check{fromMessage("GPU", status, f.cudaError()), f.cpu(), f.ram(), f.terminal.check()}
	}
	return slices.Concat(
		[]Check{f.driver(), f.cuda()}, f.gpus(),
		[]Check{f.nvml(), f.checkCuDNN(), f.checkNCCL(), f.cpu(), f.ram(), f.terminal.check()})
}

// fromMessage splits one of the product's errors, which end in their remedies.
func fromMessage(name string, status Status, message string) Check {
	cause, remedy, found := strings.Cut(message, "; ")
	if !found {
		remedy = "see what nvidia-smi and dmesg say"
	}
	return Check{Name: name, Status: status, Detail: cause, Remedy: &remedy}
}

// checkNCCL has a remedy only where there are several GPUs to use.
func (f facts) checkNCCL() Check {
	check := Check{Name: "NCCL", Status: OK, Detail: fmt.Sprintf("%s at %s", f.nccl.Version, f.nccl.Path)}
	if f.nccl.err == nil {
		return check
	}
	check.Status, check.Detail = Note, f.nccl.err.Error()+"; only --device cuda:all and its like need it"
	if gpus := len(f.devices) - 1; gpus > 1 {
		check.Remedy = new(nvlib.NCCL.Remedy(f.nccl.err, f.compute))
	}
	return check
}
