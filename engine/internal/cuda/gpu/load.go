package gpu

import (
	"fmt"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
)

// Function implements kernels.Loader, on the GPU's thread. The first kernel of each module has the driver compile that module.
func (g *GPU) Function(kernel kernels.Kernel) (driver.Function, error) {
	if function := g.loaded[kernel.Name]; function != nil {
		return function, nil
	}
	if g.modules[kernel.Module] == nil {
		ptx, err := kernels.PTX(kernel.Module)
		if err != nil {
			return nil, err
		}
		module, err := g.Driver.Load(ptx)
		if err != nil {
			return nil, fmt.Errorf("compiling %s.ptx for the GPU: %w", kernel.Module, err)
		}
		g.modules[kernel.Module] = module
	}
	function, err := g.Driver.Function(g.modules[kernel.Module], kernel.Name)
	if err == nil {
		g.loaded[kernel.Name] = function
	}
	return function, err
}
