// Package kernels holds the built-in CUDA kernels: their sources, the PTX that go generate
// compiles from them, and beside each .cu file the Go that launches it. Making a launch
// needs no GPU.
package kernels

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
	"strings"
	"sync"

	"gpubench-tui/engine/internal/dtype"
)

//go:generate go run ./compile . ptx

//go:embed ptx/*.ptx.gz
var modules embed.FS

// unpacked holds the text of each module that has been asked for.
var unpacked sync.Map

// PTX returns the text of a module.
func PTX(module string) (string, error) {
	once, _ := unpacked.LoadOrStore(module, sync.OnceValues(func() (string, error) { return unpack(module) }))
	return once.(func() (string, error))()
}

func unpack(module string) (string, error) {
	file, err := modules.Open("ptx/" + module + ".ptx.gz")
	if err != nil {
		return "", err
	}
	reader, err := gzip.NewReader(file)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(reader)
	return string(text), err
}

// Kernel names a kernel and the module that holds it.
type Kernel struct {
	Module, Name string
	// Fast marks one that uses tensor cores or half precision, and that plain float32 kernels can replace.
	Fast bool
}

// PTX returns the kernel's module without its other kernels. The driver takes about
// a second to compile each tiled kernel, and a program needs only a few of them.
func (k Kernel) PTX() (string, error) {
	const opening, closing = ".visible .entry ", "\n}\n"
	rest, err := PTX(k.Module)
	var kept strings.Builder
	for rest != "" {
		between, entry, found := strings.Cut(rest, opening)
		entry, rest, _ = strings.Cut(entry, closing)
		if kept.WriteString(between); found && strings.HasPrefix(entry, k.Name+"(") {
			kept.WriteString(opening + entry + closing)
		}
	}
	return kept.String(), err
}

// typed returns one variant of a kernel, from a file that has a variant for each type of activation.
func typed(file, name string, t dtype.Type) Kernel {
	target := 50
	if t == dtype.BF16 {
		target = 80
	}
	return Kernel{Module: fmt.Sprintf("%s_%v_sm%d", file, t, target), Name: fmt.Sprint(name, "_", t), Fast: t.IsHalf()}
}

// Dropped holds the fast kernels that must not be used, each with the reason. A key without a Name is a whole module.
type Dropped map[Kernel]string

// Has says whether a kernel, or its module, is dropped.
func (d Dropped) Has(k Kernel) bool { return d[k] != "" || d[Kernel{Module: k.Module}] != "" }
