package gpu

import (
	"fmt"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
)

// Function implements kernels.Loader, on the GPU's thread. The driver compiles each kernel when it is first asked for.
func (g *GPU) Function(kernel kernels.Kernel) (driver.Function, error) {
	if function := g.loaded[kernel.Name]; function != nil {
		return function, nil
	}
	ptx, err := kernel.PTX()
	if err != nil {
		return nil, err
	}
	module, err := g.Driver.Load(ptx)
	if err != nil {
		return nil, fmt.Errorf("compiling %s.ptx for the GPU: %w", kernel.Module, err)
	}
	function, err := g.Driver.Function(module, kernel.Name)
	if err == nil {
		g.loaded[kernel.Name] = function
	}
	return function, err
}
