package cuda

import (
	"errors"
	"math"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// A convolution and its gradients as the products of kernels/conv.cuh, whose structs these are.

type axis struct {
	middle, inner                            divisor
	origin, outerStep, middleStep, innerStep uint32
}

// newAxis takes the lengths of the two inner dimensions, and offsets that may be negative.
func newAxis(middle, inner, origin, outerStep, middleStep, innerStep int) axis {
	return axis{divideBy(middle), divideBy(inner), uint32(origin), uint32(outerStep), uint32(middleStep), uint32(innerStep)}
}

type product struct {
	rows, columns, depth, splits uint32
	outRows                      axis
	relu                         uint32
}

// denseProduct has its rows end to end in the output.
func denseProduct(rows, columns, depth int) product {
	return product{rows: uint32(rows), columns: uint32(columns), depth: uint32(depth), outRows: newAxis(1, 1, 0, columns, 0, 0)}
}

// shareLen is the length of one split's partials: its share of the product, and of the row sums.
func (p product) shareLen() int { return int(p.rows*p.columns) + 4*ceilDiv(int(p.rows), 4) }

type windows struct {
	pixels, taps                     axis
	height, width                    uint32
	strideH, strideW, firstH, firstW uint32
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

// gemm is a product that has yet to be cut into tiles.
type gemm struct {
	kernel string
	// broad is set where the product's columns, not its rows, are the tiles' long side.
	broad bool
	// wide is set where both operands can be read 4 elements at a time.
	wide                bool
	image, matrix, bias *plan.Tensor
	product             product
	windows             windows
	filterTaps          axis
}

func isWide(g ops.Geometry) bool { return packsOf(g.In.C, g.Out.C).width == 4 }

func (d *Device) conv(n *node, op ops.Conv) []launch {
	m := gemm{
		kernel: "conv_forward", wide: isWide(op.Geometry), image: n.In[0], matrix: n.In[1],
		product: denseProduct(op.Out.Pixels(), op.Out.C, op.FilterLen()), windows: windowsOf(op.Geometry),
	}
	m.product.relu = flag(op.ReLU)
	if op.Bias {
		m.bias = n.In[2]
	}
	return d.multiply(n, m)
}

func (d *Device) convFilterGrad(n *node, g ops.Geometry) []launch {
	return d.multiply(n, gemm{
		kernel: "conv_filter", broad: true, wide: isWide(g), image: n.In[0], matrix: n.In[1],
		product: denseProduct(g.Out.C, g.FilterLen(), g.Out.Pixels()), windows: windowsOf(g),
	})
}

// phase is every stride-th row, or column, of a convolution's input. All of
// them meet the same taps, so their gradient is a convolution of stride 1.
type phase struct {
	first, count  int // of the input's rows
	lastTap, taps int // of the filter's rows, which are a stride apart too
	pad           int // of that convolution
}

// phases returns those that any window touches, and whether that is all of them.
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
func (d *Device) convInputGrad(n *node, g ops.Geometry) []launch {
	var launches []launch
	rows, allRows := phases(g.In.H, g.Height, g.StrideH, g.PadH)
	columns, allColumns := phases(g.In.W, g.Width, g.StrideW, g.PadW)
	if !allRows || !allColumns {
		launches = append(launches, zero(n.Out[0]))
	}
	var products []gemm
	pixel, row, filterRow := g.In.C, g.In.W*g.In.C, g.Width*g.In.C
	for _, h := range rows {
		for _, w := range columns {
			back := ops.Geometry{
				In: g.Out, Out: ops.Shape{N: g.In.N, H: h.count, W: w.count, C: g.In.C},
				Window: ops.Window{Height: h.taps, Width: w.taps, StrideH: 1, StrideW: 1, PadH: h.pad, PadW: w.pad},
			}
			m := gemm{
				kernel: "conv_input", wide: isWide(g), image: n.In[0], matrix: n.In[1],
				product: denseProduct(back.Out.Pixels(), g.In.C, back.FilterLen()), windows: windowsOf(back),
				filterTaps: newAxis(w.taps, g.Out.C, h.lastTap*filterRow+w.lastTap*pixel,
					-g.StrideH*filterRow, -g.StrideW*pixel, g.FilterLen()),
			}
			m.product.outRows = newAxis(h.count, w.count, h.first*row+w.first*pixel,
				g.In.SampleLen(), g.StrideH*row, g.StrideW*pixel)
			products = append(products, m)
		}
	}
	return append(launches, d.multiply(n, products...)...)
}

// checkReach refuses a window whose positions do not fit the kernels' integers.
func checkReach(g ops.Geometry) error {
	if max(g.In.H+2*g.PadH, g.In.W+2*g.PadW, g.StrideH, g.StrideW) > math.MaxInt32 {
		return errors.New("its stride or padded input is beyond 2^31; use a smaller stride or less padding")
	}
	return nil
}
