package kernels

import (
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register(conv)
	register(convInputGrad)
	register(convFilterGrad)
}

// windowsOf describes the windows on g's input. Its padding may be negative.
func windowsOf(g ops.Geometry) windows {
	pixel, row := g.In.C, g.In.W*g.In.C
	return windows{
		pixels: newAxis(g.Out.H, g.Out.W, -g.PadH*row-g.PadW*pixel, g.In.SampleLen(), g.StrideH*row, g.StrideW*pixel),
		taps:   newAxis(g.Width, g.In.C, 0, row, pixel, 1),
		height: uint32(g.In.H), width: uint32(g.In.W),
		strideH: uint32(g.StrideH), strideW: uint32(g.StrideW), firstH: uint32(-g.PadH), firstW: uint32(-g.PadW),
	}
}

func (t Target) isWide(g ops.Geometry) bool {
	return packsOf(t.Precision.Storage(), g.In.C, g.Out.C).wide()
}

func conv(t Target, c *Call, op ops.Conv) []Launch {
	m := gemm{
		pass: "conv_forward", wide: t.isWide(op.Geometry), bias: biasOf(c, op),
		product: denseProduct(op.Out.Pixels(), op.Out.C, op.FilterLen()), windows: windowsOf(op.Geometry),
	}
	m.product.relu = flag(op.ReLU)
	return t.multiply(c, m)
}

func biasOf(c *Call, op ops.Conv) *plan.Tensor {
	if !op.Bias {
		return nil
	}
	return c.In[2]
}

// convFilterGrad may have the bias gradient as a second output.
func convFilterGrad(t Target, c *Call, op ops.ConvFilterGrad) []Launch {
	m := gemm{
		pass: "conv_filter", broad: true, wide: t.isWide(op.Geometry),
		product: denseProduct(op.Out.C, op.FilterLen(), op.Out.Pixels()), windows: windowsOf(op.Geometry),
	}
	if t.Precision != dtype.TF32 { // which would round the terms of the bias gradient
		m.rowSums = c.optionalOut(1)
		return t.multiply(c, m)
	}
	launches := t.multiply(c, m)
	if launches == nil {
		return nil
	}
	return append(launches, t.Epilogue(c)...)
}

// phase is every stride-th row, or column, of a convolution's input. All of
// them meet the same taps, so their gradient is a convolution of stride 1.
type phase struct {
	first, count  int // of the input's rows
	lastTap, taps int // of the filter's rows, which are a stride apart too
	pad           int // of that convolution
}

// phases returns the phases that any window touches, and whether that is all of them.
func phases(length, size, stride, pad int) (touched []phase, all bool) {
	for first := range min(stride, length) {
		if firstTap := (first + pad) % stride; firstTap < size {
			taps := ceilDiv(size-firstTap, stride)
			touched = append(touched, phase{
				first: first, count: ceilDiv(length-first, stride),
				lastTap: firstTap + (taps-1)*stride, taps: taps, pad: taps - 1 - (first+pad)/stride,
			})
		}
	}
	return touched, len(touched) == min(stride, length)
}

// convInputGrad has a product for each pair of phases, so that a stride wastes no arithmetic on zeros.
func convInputGrad(t Target, c *Call, op ops.ConvInputGrad) []Launch {
	var launches []Launch
	g := op.Geometry
	rows, allRows := phases(g.In.H, g.Height, g.StrideH, g.PadH)
	columns, allColumns := phases(g.In.W, g.Width, g.StrideW, g.PadW)
	if !allRows || !allColumns {
		launches = append(launches, Zero(c.Out[0]))
	}
	pixel, row, filterRow := g.In.C, g.In.W*g.In.C, g.Width*g.In.C
	for _, h := range rows {
		for _, w := range columns {
			back := ops.Geometry{
				In: g.Out, Out: ops.Shape{N: g.In.N, H: h.count, W: w.count, C: g.In.C},
				Window: ops.Window{Height: h.taps, Width: w.taps, StrideH: 1, StrideW: 1, PadH: h.pad, PadW: w.pad},
			}
			m := gemm{
				pass: "conv_input", wide: t.isWide(g),
				product: denseProduct(back.Out.Pixels(), g.In.C, back.FilterLen()), windows: windowsOf(back),
				filterTaps: newAxis(w.taps, g.Out.C, h.lastTap*filterRow+w.lastTap*pixel,
					-g.StrideH*filterRow, -g.StrideW*pixel, g.FilterLen()),
			}
			m.product.outRows = newAxis(h.count, w.count, h.first*row+w.first*pixel,
				g.In.SampleLen(), g.StrideH*row, g.StrideW*pixel)
			product := t.multiply(c, m)
			if product == nil {
				return nil
			}
			launches = append(launches, product...)
		}
	}
	return launches
}

// Epilogue returns the launches that must follow a bare product of a convolution,
// such as a library makes: for the bias, the ReLU, the gate or the bias gradient.
func (t Target) Epilogue(c *Call) []Launch {
	switch op := c.Op.(type) {
	case ops.Conv:
		if op.Bias || op.ReLU {
			return []Launch{finish(c, op.Out, biasOf(c, op), op.ReLU)}
		}
	case ops.ConvInputGrad:
		if c.Gated {
			return []Launch{finish(c, op.In, nil, false)}
		}
	case ops.ConvFilterGrad:
		if biasGrad := c.optionalOut(1); biasGrad != nil {
			return t.biasGrad(c, biasGrad, c.In[1], op.Out)
		}
	}
	return nil
}

// finish applies the bias, the ReLU and the gate to a call's output, which has this shape.
func finish(c *Call, shape ops.Shape, bias *plan.Tensor, relu bool) Launch {
	matrix, p := denseProduct(shape.Pixels(), shape.C, 0), packsOf(c.Out[0].Type, shape.Len(), shape.C)
	matrix.relu = flag(relu)
	return p.launch("conv_join", "conv_finish", Tensors{c.Out[0], nil, bias, c.gate(), nil}, struct {
		product  product
		rowPacks divisor
	}{matrix, divideBy(shape.C / p.width)})
}
