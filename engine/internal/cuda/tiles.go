package cuda

import (
	"fmt"
	"math"

	"gpubench-tui/engine/internal/plan"
)

// tile is one shape of the kernels in kernels/gemm.cuh.
type tile struct {
	long, short, depth int
	width              int // of its loads
	threads, resident  int // of a block, and blocks that a multiprocessor holds
	// share is roughly the part of its instructions that are the product's multiplications.
	share float64
}

var tiles = []tile{
	{128, 128, 8, 4, 256, 2, 0.85},
	{128, 64, 8, 4, 128, 3, 0.80},
	{128, 32, 16, 4, 128, 3, 0.68},
	{64, 64, 16, 4, 128, 4, 0.72},
	{64, 64, 16, 1, 128, 3, 0.55},
	{64, 32, 16, 1, 128, 4, 0.42},
}

const (
	// A split is long enough to pay for its partial sums and, unless those would
	// take more than mostPartials, short enough to end soon and round little.
	leastSplitDepth, mostSplitDepth = 32, 8192
	mostPartials                    = 64 << 20
	// launchFLOPs for each multiprocessor take some milliseconds. A larger product
	// is several launches, so that a stop, or a display's watchdog, never waits long.
	launchFLOPs = 1e9
)

// tiling is how a product is cut into blocks.
type tiling struct {
	tile
	rowTiles, columnTiles int
	splits, splitDepth    int
}

func (t tiling) blocks() int { return t.rowTiles * t.columnTiles * t.splits }

// cycles estimates the time of a tiling, from nominal rates that are much alike in all NVIDIA GPUs.
func (t tiling) cycles(elements, multiprocessors int) float64 {
	const (
		productsPerCycle = 128  // on one multiprocessor, as is the next
		elementsPerCycle = 3    // to or from memory
		edgeDepth        = 32   // a block's start and end take as long as this much of its sum
		stallWarps       = 3    // this many warps keep a multiprocessor half busy
		launchCycles     = 5000 // of the second pass
	)
	queued := ceilDiv(t.blocks(), multiprocessors)
	warps := float64(min(queued, t.resident) * t.threads / warpThreads)
	products := float64(queued) * float64(t.long*t.short) * float64(t.splitDepth+edgeDepth)
	cycles := products / (productsPerCycle * t.share * warps / (warps + stallWarps))
	if t.splits > 1 {
		cycles += launchCycles + float64(2*t.splits*elements)/float64(elementsPerCycle*multiprocessors)
	}
	return cycles
}

// chooseTiling weighs padding, idle multiprocessors and the cost of splitting the sum.
func (d *Device) chooseTiling(m gemm) tiling {
	rows, columns, depth := int(m.product.rows), int(m.product.columns), int(m.product.depth)
	multiprocessors := d.properties.Multiprocessors
	mostSplits := max(min(depth/leastSplitDepth, mostPartials/m.product.shareLen()), 1)
	leastSplits := min(ceilDiv(depth, mostSplitDepth), mostSplits)

	best, least := tiling{}, math.Inf(1)
	for _, shape := range d.tiles {
		if shape.width > 1 && !m.wide {
			continue
		}
		t := tiling{tile: shape, rowTiles: ceilDiv(rows, shape.long), columnTiles: ceilDiv(columns, shape.short)}
		if m.broad {
			t.rowTiles, t.columnTiles = ceilDiv(rows, shape.short), ceilDiv(columns, shape.long)
		}
		filling := ceilDiv(2*shape.resident*multiprocessors, t.rowTiles*t.columnTiles)
		for splits := leastSplits; splits <= min(leastSplits+filling, mostSplits); splits++ {
			t.splitDepth = ceilDiv(ceilDiv(depth, splits), shape.depth) * shape.depth
			t.splits = ceilDiv(depth, t.splitDepth)
			if cycles := t.cycles(rows*columns, multiprocessors); cycles < least {
				best, least = t, cycles
			}
		}
	}
	return best
}

// multiply returns the launches of products that write a node's output, one after another.
func (d *Device) multiply(n *node, products ...gemm) []launch {
	var launches []launch
	for _, m := range products {
		t := d.chooseTiling(m)
		m.product.splits = uint32(t.splits)
		var partials *plan.Tensor
		if t.splits > 1 {
			partials = n.workspace(t.splits * m.product.shareLen())
		}
		outputs := tensors{n.Out[0], partials, m.bias, n.gate, n.biasGrad}
		launches = append(launches, d.tiled(m, t, append(outputs, m.image, m.matrix))...)
		if t.splits > 1 {
			launches = append(launches, d.join(m.product, outputs, n.biasGrad != nil))
		}
	}
	return launches
}

func (d *Device) tiled(m gemm, t tiling, pointers tensors) []launch {
	kernel := fmt.Sprintf("%s_%dx%d_%d", m.kernel, t.long, t.short, t.width)
	blockFLOPs := 2 * t.long * t.short * t.splitDepth
	waves := max(d.launchFLOPs/(t.resident*blockFLOPs), 1)
	most := waves * t.resident * d.properties.Multiprocessors

	var launches []launch
	for first := 0; first < t.blocks(); first += most {
		blocks := min(most, t.blocks()-first)
		l := newLaunch(kernel, blocks, pointers, struct {
			product                product
			windows                windows
			filterTaps             axis
			columnTiles, rowTiles  divisor
			splitDepth, firstBlock uint32
		}{m.product, m.windows, m.filterTaps, divideBy(t.columnTiles), divideBy(t.rowTiles), uint32(t.splitDepth), uint32(first)})
		l.Threads, l.cost = t.threads, float64(blocks)*float64(blockFLOPs)
		launches = append(launches, l)
	}
	return launches
}

// join adds up a split product. If its elements are too few to fill the GPU, several threads share each.
func (d *Device) join(p product, outputs tensors, rowSums bool) launch {
	const leastThreadSplits = 4
	elements, sharers := int(p.rows*(p.columns+flag(rowSums))), 1
	filling := d.properties.Multiprocessors * residentBlocks * blockThreads
	for sharers < warpThreads && elements*sharers < filling && sharers*leastThreadSplits < int(p.splits) {
		sharers *= 2
	}
	span := blockThreads / sharers
	l := newLaunch("conv_join", ceilDiv(elements, span), outputs, struct {
		product       product
		columns, span divisor
	}{p, divideBy(int(p.columns)), divideBy(span)})
	l.cost = elementFLOPs * float64(elements) * float64(p.splits+1)
	return l
}
