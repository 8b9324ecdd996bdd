package ops

// Dims are the sizes of a tensor, the outermost first.
type Dims []int

// Len is the number of elements.
func (d Dims) Len() int {
	elements := 1
	for _, size := range d {
		elements *= size
	}
	return elements
}

// Shape is the size of an activation: samples, height, width, channels.
type Shape struct{ N, H, W, C int }

// Len is the number of elements.
func (s Shape) Len() int { return s.Pixels() * s.C }

// Dims returns the four sizes.
func (s Shape) Dims() Dims { return Dims{s.N, s.H, s.W, s.C} }

// Pixels is the number of elements in each channel.
func (s Shape) Pixels() int { return s.N * s.H * s.W }

// SampleLen is the number of elements in each sample.
func (s Shape) SampleLen() int { return s.H * s.W * s.C }

// Window is how a filter or a pool slides over its input. Padding is added on both sides.
type Window struct {
	Height, Width    int
	StrideH, StrideW int
	PadH, PadW       int
}

// Square returns a window that is alike in both directions.
func Square(size, stride, pad int) Window {
	return Window{Height: size, Width: size, StrideH: stride, StrideW: stride, PadH: pad, PadW: pad}
}

// Geometry ties a window to the shapes on either side of it. A gradient op
// has the geometry of its forward op.
type Geometry struct {
	In, Out Shape
	Window
}

// Slide returns the geometry of w over in, with the given output channels.
// Positions where the window would cross the padded edge are dropped.
func (w Window) Slide(in Shape, channels int) Geometry {
	return Geometry{In: in, Window: w, Out: Shape{
		N: in.N,
		H: (in.H+2*w.PadH-w.Height)/w.StrideH + 1,
		W: (in.W+2*w.PadW-w.Width)/w.StrideW + 1,
		C: channels,
	}}
}

// FilterLen is the number of weights in one filter of a convolution.
func (g Geometry) FilterLen() int { return g.Height * g.Width * g.In.C }

// Reach is the largest position, or step between positions, along a side of the padded input.
func (g Geometry) Reach() int { return max(g.In.H+2*g.PadH, g.In.W+2*g.PadW, g.StrideH, g.StrideW) }

// FilterDims are those of a convolution's filters: OHWI.
func (g Geometry) FilterDims() Dims { return Dims{g.Out.C, g.Height, g.Width, g.In.C} }

// taps visits, in row order, the places under the window of an output pixel
// that are not padding, giving each one's index in the window and input pixel.
func (g Geometry) taps(outPixel int, visit func(tap, inPixel int)) {
	n, oh, ow := outPixel/(g.Out.H*g.Out.W), outPixel/g.Out.W%g.Out.H, outPixel%g.Out.W
	for r := range g.Height {
		for s := range g.Width {
			h, w := oh*g.StrideH-g.PadH+r, ow*g.StrideW-g.PadW+s
			if h >= 0 && h < g.In.H && w >= 0 && w < g.In.W {
				visit(r*g.Width+s, (n*g.In.H+h)*g.In.W+w)
			}
		}
	}
}
