package lower

import (
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// fuser rewrites a plan's calls in one sweep.
type fuser struct {
	calls    []*kernels.Call
	readers  map[*plan.Tensor][]int // as they were before any fusing
	producer map[*plan.Tensor]*kernels.Call
	absorbed map[*kernels.Call]bool // another call does their work

	affines map[*plan.Tensor]*plan.Tensor // each batch norm's parameter, by its statistics
	pools   map[pooling]*kernels.Call
	loss    *kernels.Call

	libraries bool // cuDNN or cuBLASLt may compute the products
	matVecs   bool // dense layers of a few rows become MatVecs
}

// pooling identifies a max pool.
type pooling struct {
	x *plan.Tensor
	ops.Geometry
}

// Fuse returns the calls of one of a program's plans, less those that a neighbour's kernel can do on its way.
func Fuse(program backend.Program, p *plan.Plan) []*kernels.Call {
	p.Calls = cutHead(p.Calls, program.Pin.LossTokens)
	f := fuser{
		readers: p.Readers(), producer: map[*plan.Tensor]*kernels.Call{}, absorbed: map[*kernels.Call]bool{},
		affines: map[*plan.Tensor]*plan.Tensor{}, pools: map[pooling]*kernels.Call{},
		libraries: program.Libraries.Use != backend.NoLibraries,
		matVecs:   p.Pass.Mode == plan.Generate && program.Libraries.Use < backend.PreferLibraries,
	}
	for _, call := range p.Calls {
		f.calls = append(f.calls, &kernels.Call{Call: call})
	}
	for _, c := range f.calls {
		f.visit(c)
	}
	for _, c := range f.calls {
		if op, ok := c.Op.(ops.BiasGrad); ok {
			f.fuseBiasGrad(c, op)
		}
	}
	return slices.DeleteFunc(f.calls, func(c *kernels.Call) bool { return f.absorbed[c] })
}

func (f *fuser) visit(c *kernels.Call) {
	for _, out := range c.Out {
		f.producer[out] = c
	}
	switch op := c.Op.(type) {
	case ops.BatchNorm:
		f.affines[c.In[1]] = c.In[2]
	case ops.BatchNormAffineGrad:
		c.In = append(c.In, f.affines[c.In[1]])
	case ops.Add:
		if !f.fuseNormAdd(c, op) {
			f.fuseSum(c, op)
		}
	case ops.LayerNorm:
		f.fuseSumNorm(c, op)
	case ops.Dropout:
		f.fuseDropoutGrad(c, op)
	case ops.Conv:
		f.useMatVec(c, op)
	case ops.GELU:
		if !f.endMatVec(c, c.In[0], kernels.EndGELU) {
			f.fuseGELUBias(c, op)
		}
	case ops.SwiGLU:
		f.endMatVec(c, c.In[0], kernels.EndSwiGLU)
	case ops.MaxPool:
		f.pools[pooling{c.In[0], op.Geometry}] = c
	case ops.MaxPoolGrad: // it reads where the maxima were, so that the pool's input can be freed
		pool := f.pools[pooling{c.In[0], op.Geometry}]
		if len(pool.Out) == 1 {
			pool.Out = append(pool.Out, plan.New(dtype.I32, op.Out.Dims()...))
			f.producer[pool.Out[1]] = pool
		}
		c.In = kernels.Tensors{c.In[1], pool.Out[1]}
	case ops.Loss:
		f.loss = c
	case ops.LossGrad:
		f.absorb(f.loss, c)
	case ops.ReLUGrad:
		f.fuseReLUGrad(c)
	}
}

// absorb gives one call another's output.
func (f *fuser) absorb(into, c *kernels.Call) {
	into.Out, f.absorbed[c] = append(into.Out, c.Out[0]), true
}

// replaceOutput has a call make another's output in place of its own first one.
func (f *fuser) replaceOutput(source, c *kernels.Call) {
	source.Out[0], f.producer[c.Out[0]], f.absorbed[c] = c.Out[0], source, true
}

// readOnce says whether a tensor is an activation with one reader.
func (f *fuser) readOnce(t *plan.Tensor) bool { return t.Space == plan.Arena && len(f.readers[t]) == 1 }

// soleUse returns the call that makes a tensor, if the tensor is read once and is not made in pieces.
func (f *fuser) soleUse(t *plan.Tensor) (producer *kernels.Call, ok bool) {
	return f.producer[t], f.readOnce(t) && f.producer[t] != nil
}

// madeBy returns the call that makes a tensor, and its op, if that is of this type.
func madeBy[Op any](f *fuser, t *plan.Tensor) (producer *kernels.Call, op Op, ok bool) {
	if producer = f.producer[t]; producer != nil {
		op, ok = producer.Op.(Op)
	}
	return producer, op, ok
}

// fuseNormAdd has a sum apply the batch norm of one of its terms.
func (f *fuser) fuseNormAdd(c *kernels.Call, sum ops.Add) (fused bool) {
	for i, term := range c.In {
		source, ok := f.soleUse(term)
		if !ok {
			continue
		}
		if norm, ok := source.Op.(ops.BatchNorm); ok && !norm.ReLU {
			c.Op, c.In = kernels.NormAdd{Norm: norm.Norm, ReLU: sum.ReLU}, kernels.Tensors{source.In[0], c.In[1-i], source.In[1], source.In[2]}
			f.absorbed[source] = true
			return true
		}
	}
	return false
}

// fuseReLUGrad leaves the gradient of a ReLU to the gradients of its batch norm, or else to the call that makes dy.
func (f *fuser) fuseReLUGrad(c *kernels.Call) {
	dy, y := c.In[0], c.In[1]
	if _, normalised := f.producer[y].Op.(ops.BatchNorm); normalised {
		for _, index := range f.readers[c.Out[0]] {
			reader := f.calls[index]
			reader.In[slices.Index(reader.In, c.Out[0])], reader.Rectified = dy, true
		}
		f.absorbed[c] = true
		return
	}
	source, ok := f.soleUse(dy)
	if !ok || source.Gated || !takesGate(source.Op) {
		return
	}
	f.replaceOutput(source, c)
	if _, isPoolGrad := source.Op.(ops.MaxPoolGrad); isPoolGrad {
		if pool := f.producer[source.In[1]]; pool.In[0] == y { // the pool can note that the gate is shut
			pool.Gated = true
			return
		}
	}
	source.Gated, source.In = true, append(source.In, y)
}

func takesGate(op any) bool {
	switch op.(type) {
	case ops.ConvInputGrad, ops.MaxPoolGrad, ops.AvgPoolGrad, ops.Dropout, ops.Add:
		return true
	}
	return false
}

// fuseBiasGrad leaves a bias gradient to the filter gradient that reads the same values.
func (f *fuser) fuseBiasGrad(c *kernels.Call, op ops.BiasGrad) {
	if len(f.readers[c.Out[0]]) > 0 {
		return
	}
	for _, index := range f.readers[c.In[0]] {
		other := f.calls[index]
		filters, isFilterGrad := other.Op.(ops.ConvFilterGrad)
		if isFilterGrad && other.In[1] == c.In[0] && filters.Out == op.Shape && len(other.Out) == 1 {
			f.absorb(other, c)
			return
		}
	}
}
