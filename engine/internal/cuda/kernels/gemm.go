package kernels

import "gpubench-tui/engine/internal/plan"

// The structs of conv.cuh.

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

// shareLen is the length of one split's partial sums: its share of the product, and of the row sums.
func (p product) shareLen() int { return int(p.rows*p.columns) + 4*ceilDiv(int(p.rows), 4) }

type windows struct {
	pixels, taps                     axis
	height, width                    uint32
	strideH, strideW, firstH, firstW uint32
}

// gemm is a matrix product that has yet to be cut into tiles.
type gemm struct {
	pass string // the start of its kernels' names
	// broad is set where the product's columns, not its rows, are the tiles' long side.
	broad bool
	// wide is set where both operands can be read 16 bytes at a time.
	wide          bool
	bias, rowSums *plan.Tensor
	product       product
	windows       windows
	filterTaps    axis
}

// multiply returns the launches of a product of a call's first two inputs, or nil if the target has no tile for it.
func (t Target) multiply(c *Call, m gemm) []Launch {
	cut, ok := t.chooseTiling(m)
	if !ok {
		return nil
	}
	m.product.splits = uint32(cut.splits)
	outputs := Tensors{c.Out[0], nil, m.bias, c.gate(), m.rowSums}
	if cut.splits == 1 {
		return t.tiled(m, cut, append(outputs, c.In[:2]...))
	}
	outputs[1] = c.Workspace(cut.splits * m.product.shareLen())
	return append(t.tiled(m, cut, append(outputs, c.In[:2]...)), t.join(m, outputs))
}

// launchCost is the most Cost of one launch for each multiprocessor: some milliseconds' worth.
// A larger product is several launches, so that a stop, or a display's watchdog, never waits long.
const launchCost = 1e9

// ProductCost is the Cost of this many multiplications and additions in a matrix product.
func (t Target) ProductCost(terms float64) float64 { return 2 * terms / float64(t.speedUp()) }

func (t Target) tiled(m gemm, cut tiling, pointers Tensors) []Launch {
	blockCost := t.ProductCost(float64(cut.long * cut.short * cut.splitDepth))
	waves := max(int(launchCost/blockCost)/cut.resident, 1)
	if t.Tile != "" {
		waves = 1
	}
	most := waves * cut.resident * t.Multiprocessors

	var launches []Launch
	for first := 0; first < cut.blocks(); first += most {
		blocks := min(most, cut.blocks()-first)
		l := newLaunch(t.tiledKernel(m.pass, cut.tile), blocks, pointers, struct {
			product                product
			windows                windows
			filterTaps             axis
			columnTiles, rowTiles  divisor
			splitDepth, firstBlock uint32
		}{m.product, m.windows, m.filterTaps, divideBy(cut.columnTiles), divideBy(cut.rowTiles), uint32(cut.splitDepth), uint32(first)})
		l.Threads, l.Cost = cut.threads, float64(blocks)*blockCost
		launches = append(launches, l)
	}
	return launches
}

// join adds up a split product. If its elements are too few to fill the GPU, several threads share each.
func (t Target) join(m gemm, outputs Tensors) Launch {
	const leastThreadSplits = 4
	p := m.product
	elements, sharers := int(p.rows*(p.columns+flag(m.rowSums != nil))), 1
	filling := t.Multiprocessors * residentBlocks * blockThreads
	for sharers < warpThreads && elements*sharers < filling && sharers*leastThreadSplits < int(p.splits) {
		sharers *= 2
	}
	span := blockThreads / sharers
	l := newLaunch(typed("conv_join", "conv_join", outputs[0].Type), ceilDiv(elements, span), outputs, struct {
		product       product
		columns, span divisor
	}{p, divideBy(int(p.columns)), divideBy(span)})
	l.Cost = byteFLOPs * plan.WordBytes * float64(elements) * float64(p.splits+1)
	return l
}
