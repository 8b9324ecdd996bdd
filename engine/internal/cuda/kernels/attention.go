package kernels

import (
	"fmt"
	"slices"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/cards"
)

func init() {
	register(func(t Target, c *Call, op ops.Attention) []Launch { return t.attend(c, op, c.In[1], c.Out[1]) })
	register(attentionGrad)
}

// attentionPass is one of the three kernels of attention.cuh.
type attentionPass struct {
	name     string
	products int
}

var (
	attentionForward   = attentionPass{"forward", 2}
	attentionQueryGrad = attentionPass{"query_grad", 3}
	attentionKeyGrad   = attentionPass{"key_grad", 4}
)

const (
	attentionThreads = 128
	// sectionBytes is how much the heads that run together may read over and over. It leaves room in an A100's L2 cache.
	sectionBytes = 8 << 20
)

// attend launches the forward pass from a call's first input to its first output. logSums may be nil.
func (t Target) attend(c *Call, op ops.Attention, step, logSums *plan.Tensor) []Launch {
	if !t.hasAttention() {
		return nil
	}
	p := newPadding(c, op.HeadWidth)
	return p.around(t.attentionLaunches(attentionForward, op, p.width,
		Tensors{p.output(c.Out[0]), p.input(c.In[0]), step, logSums, nil, nil, nil}))
}

func attentionGrad(t Target, c *Call, grad ops.AttentionGrad) []Launch {
	if !t.hasAttention() {
		return nil
	}
	op, p := grad.Of, newPadding(c, grad.Of.HeadWidth)
	statistics := c.NewScratch(dtype.F32, op.Batch, op.Queries, op.Length+op.Length%2, 2)
	pointers := Tensors{p.output(c.Out[0]), p.input(c.In[1]), c.In[4], c.In[3], p.input(c.In[2]), p.input(c.In[0]), statistics}
	return p.around(append(
		t.attentionLaunches(attentionQueryGrad, op, p.width, pointers),
		t.attentionLaunches(attentionKeyGrad, op, p.width, pointers)...))
}

// hasAttention is false for fp16 on Volta, whose tensor cores take other instructions.
func (t Target) hasAttention() bool { return t.Precision == dtype.Full || t.Compute >= cards.Turing }

// attentionKernel returns the kernel for heads of up to this width, the rows that one of its blocks
// keeps, and the number of blocks that share each of those rows. They are as in the two .cu files.
func (t Target) attentionKernel(pass attentionPass, width int) (kernel Kernel, blockRows, widthSlices int) {
	padded := 32
	for padded < width {
		padded *= 2
	}
	rowBytes := padded * t.Precision.Storage().Bytes()
	file, variant, lanes, laneRows, widthSlices := "attention_tensor", t.tensorVariant(), 4, 2, 1
	switch {
	case t.Precision == dtype.Full:
		file, variant, lanes = "attention_plain", "f32_sm50", max(4, padded/16)
		if pass == attentionForward {
			laneRows = 4
		}
	case pass == attentionForward && padded <= 64, pass == attentionQueryGrad && rowBytes <= 128:
		laneRows = 4
	case pass == attentionKeyGrad && padded == 128 && (t.Precision == dtype.TF32 || t.Compute < cards.Ampere):
		widthSlices = 2
	}
	kernel = Kernel{
		Module: file + "_" + variant, Name: fmt.Sprintf("attention_%s_%d_%s", pass.name, padded, variant), Fast: t.Precision != dtype.Full,
	}
	return kernel, attentionThreads / lanes * laneRows, widthSlices
}

// attentionLaunches has a block for each tile of each owner: a head of a sequence, or a slice of it. Heads in the tensors have this width.
func (t Target) attentionLaunches(pass attentionPass, op ops.Attention, width int, pointers Tensors) (launches []Launch) {
	kernel, blockRows, widthSlices := t.attentionKernel(pass, width)
	owners, readBytes := op.Batch*op.Queries, 2*op.Out().Rows()*op.Keys*width*t.Precision.Storage().Bytes()
	if pass == attentionKeyGrad {
		owners, readBytes = op.Batch*op.Keys*widthSlices, readBytes*op.Group()
	}
	tiles := ceilDiv(op.Length, blockRows)
	section := ceilDiv(owners, ceilDiv(readBytes, sectionBytes))
	ownerCost := t.ProductCost(float64(pass.products*op.Out().Rows()*op.Queries*width)*float64(op.Length+blockRows)/2) / float64(owners)
	most := max(int(launchCost*float64(t.Multiprocessors)/ownerCost), 1)
	if t.Tile != "" { // so that small cases have several sections and launches
		section, most = 2, 3
	}
	for first := 0; first < owners; first += most {
		count := min(most, owners-first)
		l := newLaunch(kernel, 0, pointers, struct {
			length, queries, keys, width uint32
			firstOwner, endOwner         uint32
			scale, gain                  float32
			threshold                    uint32
			key                          rng.Key
		}{
			uint32(op.Length), uint32(op.Queries), uint32(op.Keys), uint32(width), uint32(first), uint32(first + count),
			float32(op.Scale()), op.Gain(), op.Threshold(), op.Key,
		})
		l.Grid, l.Threads = [3]int{min(section, count), tiles, ceilDiv(count, section)}, attentionThreads
		l.Cost = max(l.Cost/float64(owners), ownerCost) * float64(count)
		launches = append(launches, l)
	}
	return launches
}

// padding widens heads to a whole number of packs, which is all that the tiled kernels load. It copies nothing if they are.
type padding struct {
	call             *Call
	headWidth, width int
	before, after    []Launch
}

func newPadding(c *Call, headWidth int) *padding {
	pack := packBytes / c.Out[0].Type.Bytes()
	return &padding{call: c, headWidth: headWidth, width: ceilDiv(headWidth, pack) * pack}
}

func (p *padding) input(tensor *plan.Tensor) *plan.Tensor {
	if p.width == p.headWidth {
		return tensor
	}
	padded := p.call.NewScratch(tensor.Type, tensor.Len()/p.headWidth, p.width)
	p.before = append(p.before, copyHeads(padded, tensor, padded.Dims[0]))
	return padded
}

func (p *padding) output(tensor *plan.Tensor) *plan.Tensor {
	if p.width == p.headWidth {
		return tensor
	}
	padded := p.call.NewScratch(tensor.Type, tensor.Len()/p.headWidth, p.width)
	p.after = append(p.after, copyHeads(tensor, padded, padded.Dims[0]))
	return padded
}

func (p *padding) around(launches []Launch) []Launch {
	return slices.Concat(p.before, launches, p.after)
}

func copyHeads(to, from *plan.Tensor, heads int) Launch {
	kernel := Kernel{Module: "attention_copy", Name: "attention_copy"}
	return newLaunch(kernel, ceilDiv(heads, blockThreads/warpThreads), Tensors{to, from}, struct {
		heads                     uint64
		outWidth, inWidth, halves uint32
	}{uint64(heads), uint32(to.Len() / heads), uint32(from.Len() / heads), flag(to.Type.IsHalf())})
}
