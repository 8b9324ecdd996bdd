//go:build cgo

package monitor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// libraryPaths are tried in order. WSL2 keeps the library in a folder of its
// own, which is not always on the loader's path.
var libraryPaths = []string{"libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1"}

// essentialSymbols have been in every driver since 2013. go-nvml calls these
// versions when the library has them.
var essentialSymbols = []string{
	"nvmlInit_v2", "nvmlShutdown", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2",
}

// bindingMutex guards go-nvml's globals, which it rewrites as it loads and
// unloads a library, and reads to start and to find devices.
var bindingMutex sync.Mutex

// A driver is a started NVML, or the reason that there is none. The process
// dies if it calls a function that the library lacks, so beyond the essential
// symbols every call is made through query, or after has.
type driver struct {
	library nvml.Interface // nil unless Init succeeded
	symbols map[string]bool
	devices []*device
	err     error // why devices is empty
}

func openDriver(paths []string) *driver {
	bindingMutex.Lock()
	defer bindingMutex.Unlock()
	path, err := loadLibrary(paths)
	if err != nil {
		return &driver{err: err}
	}
	library := nvml.New(nvml.WithLibraryPath(path))
	if status := library.Init(); status != nvml.SUCCESS {
		return &driver{err: statusError("start NVML", status)}
	}
	d := &driver{library: library, symbols: map[string]bool{}}
	count, status := library.DeviceGetCount()
	switch {
	case status != nvml.SUCCESS:
		d.err = statusError("count the GPUs", status)
	case count == 0:
		d.err = errors.New("the NVIDIA driver finds no GPU; check nvidia-smi, and start a container with --gpus all")
	default:
		for index := range count {
			d.devices = append(d.devices, d.openDevice(path, index))
		}
	}
	return d
}

// loadLibrary returns the first path that holds a usable NVML. go-nvml can look
// a symbol up only after it has called Init, and drops the loader's message.
// The library stays loaded, since calls are bound to its addresses for good.
func loadLibrary(paths []string) (string, error) {
	var unusable error
	for _, path := range paths {
		library := dl.New(path, dl.RTLD_LAZY|dl.RTLD_LOCAL)
		err := library.Open()
		if err != nil && strings.HasPrefix(err.Error(), path+": cannot open shared object file: No such file") {
			continue
		}
		for _, symbol := range essentialSymbols {
			if err == nil {
				err = library.Lookup(symbol)
			}
		}
		if err == nil {
			return path, nil
		}
		unusable = fmt.Errorf("cannot use NVML (%s); reinstall or update the NVIDIA driver", plainText(err.Error()))
	}
	if unusable != nil {
		return "", unusable
	}
	return "", errors.New("no NVIDIA driver (libnvidia-ml.so.1 not found); install it, or start the container with --gpus all")
}

func (d *driver) close() {
	if d.library != nil {
		bindingMutex.Lock()
		defer bindingMutex.Unlock()
		for _, device := range d.devices {
			device.activity.close()
			device.xids.close()
		}
		_ = d.library.Shutdown() // Nothing could be done about a failure.
	}
	*d = driver{err: errors.New("the monitor is closed; open another")}
}

func (d *driver) has(symbol string) bool {
	present, known := d.symbols[symbol]
	if !known {
		present = d.library.Extensions().LookupSymbol(symbol) == nil
		d.symbols[symbol] = present
	}
	return present
}

func (d *driver) hasAll(symbols []string) bool {
	return !slices.ContainsFunc(symbols, func(symbol string) bool { return !d.has(symbol) })
}

// query makes a call if the library has the symbol that it needs.
func query[T any](d *driver, symbol string, call func() (T, nvml.Return)) (T, nvml.Return) {
	if !d.has(symbol) {
		var none T
		return none, nvml.ERROR_FUNCTION_NOT_FOUND
	}
	return call()
}

func (d *driver) describe(machine *Machine) {
	machine.GPUs = []GPUDevice{}
	if d.library == nil {
		return
	}
	if version, status := query(d, "nvmlSystemGetDriverVersion", d.library.SystemGetDriverVersion); status == nvml.SUCCESS {
		machine.DriverVersion = new(plainText(version))
	}
	if version, status := query(d, "nvmlSystemGetCudaDriverVersion", d.library.SystemGetCudaDriverVersion); status == nvml.SUCCESS {
		machine.CUDAVersion = new(fmt.Sprintf("%d.%d", version/1000, version%1000/10))
	}
	for _, device := range d.devices {
		machine.GPUs = append(machine.GPUs, d.describeDevice(device))
	}
}

func (d *driver) sample(now time.Time) (gpus []GPU, whyNone *string) {
	gpus = make([]GPU, len(d.devices))
	for i, device := range d.devices {
		gpus[i] = d.sampleDevice(device)
		device.vetter.vet(&gpus[i], now)
	}
	if d.err != nil {
		whyNone = new(d.err.Error())
	}
	return gpus, whyNone
}
