package kernels

import (
	"fmt"
	"math"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/cards"
)

// tile is one shape of the kernels in conv_plain.cu or conv_tensor.cu.
type tile struct {
	long, short       int
	depthBytes        int  // of the slab that it takes at a time
	wide              bool // it loads 16 bytes at a time
	threads, resident int  // of a block, and blocks that a multiprocessor holds
	// share is roughly the part of its time that goes into the product's multiplications.
	share float64
}

func (t tile) String() string {
	if t.wide {
		return fmt.Sprintf("%dx%d_wide", t.long, t.short)
	}
	return fmt.Sprintf("%dx%d_narrow", t.long, t.short)
}

var (
	plainTiles = []tile{
		{128, 128, 32, true, 256, 2, 0.85},
		{128, 64, 32, true, 128, 3, 0.80},
		{128, 32, 64, true, 128, 3, 0.68},
		{64, 64, 64, true, 128, 4, 0.72},
		{64, 64, 64, false, 128, 3, 0.55},
		{64, 32, 64, false, 128, 4, 0.42},
	}
	tensorTiles = []tile{
		{128, 128, 64, true, 128, 2, 0.80},
		{128, 64, 64, true, 128, 2, 0.62},
		{128, 32, 64, true, 128, 3, 0.42},
		{64, 64, 64, true, 128, 4, 0.48},
		{64, 64, 64, false, 128, 3, 0.15},
	}
)

// tiles returns the tile shapes of the target's precision. Volta's tensor cores take other instructions, so it has none for fp16.
func (t Target) tiles() []tile {
	switch {
	case t.Precision == dtype.Full:
		return plainTiles
	case t.Compute < cards.Turing:
		return nil
	}
	return tensorTiles
}

// Tiles names the shapes that the target's products can be cut into.
func (t Target) Tiles() (names []string) {
	for _, shape := range t.tiles() {
		names = append(names, shape.String())
	}
	return names
}

// tiledKernel returns the kernel of one of a convolution's passes.
func (t Target) tiledKernel(pass string, shape tile) Kernel {
	if t.Precision == dtype.Full {
		return Kernel{Module: "conv_plain", Name: fmt.Sprintf("%s_%v_f32", pass, shape)}
	}
	variant := t.tensorVariant()
	return Kernel{Module: "conv_tensor_" + variant, Name: fmt.Sprintf("%s_%v_%s", pass, shape, variant), Fast: true}
}

// tensorVariant ends the names of the target's tensor-core modules and kernels.
func (t Target) tensorVariant() string {
	element := t.Precision.Storage().String()
	if t.Precision == dtype.TF32 {
		element = "tf32"
	}
	return fmt.Sprintf("%s_sm%d", element, min(t.Compute, cards.Ampere))
}

// speedUp is roughly how many times as fast as float32 the target's products are.
func (t Target) speedUp() int {
	return [...]int{dtype.Full: 1, dtype.TF32: 2, dtype.BFloat: 4, dtype.Half: 4}[t.Precision]
}

const (
	// A split is long enough to pay for its partial sums. Unless those would take
	// more than mostPartials words, it is also short enough to end soon and round little.
	leastSplitBytes, mostSplitDepth = 128, 8192
	mostPartials                    = 64 << 20
)

// tiling is how a product is cut into blocks.
type tiling struct {
	tile
	rowTiles, columnTiles int
	splits, splitDepth    int
}

func (t tiling) blocks() int { return t.rowTiles * t.columnTiles * t.splits }

// cycles estimates the time of a tiling, from nominal rates that are much alike in all NVIDIA GPUs.
func (t Target) cycles(cut tiling, elements int) float64 {
	const (
		productsPerCycle = 128  // in float32, on one multiprocessor
		wordsPerCycle    = 3    // that one multiprocessor moves to or from memory
		edgeDepth        = 32   // a block's start and end take as long as this much of a float32 sum
		stallWarps       = 3    // this many warps keep a multiprocessor half busy
		launchCycles     = 5000 // of the kernel that joins the splits
	)
	queued := ceilDiv(cut.blocks(), t.Multiprocessors)
	warps := float64(min(queued, cut.resident) * cut.threads / warpThreads)
	products := float64(queued) * float64(cut.long*cut.short) * float64(cut.splitDepth+edgeDepth*t.speedUp())
	cycles := products / (float64(productsPerCycle*t.speedUp()) * cut.share * warps / (warps + stallWarps))
	if cut.splits > 1 {
		cycles += launchCycles + float64(2*cut.splits*elements)/float64(wordsPerCycle*t.Multiprocessors)
	}
	return cycles
}

// chooseTiling weighs padding, idle multiprocessors and the cost of splitting the sum. It goes
// by estimates and not by timings, so that a run repeats bit for bit. It fails if no tile is left.
func (t Target) chooseTiling(m gemm) (best tiling, ok bool) {
	rows, columns, depth := int(m.product.rows), int(m.product.columns), int(m.product.depth)
	elementBytes := t.Precision.Storage().Bytes()
	mostSplits := max(min(depth/(leastSplitBytes/elementBytes), mostPartials/m.product.shareLen()), 1)
	leastSplits := min(ceilDiv(depth, mostSplitDepth), mostSplits)

	least := math.Inf(1)
	for _, shape := range t.usableTiles(m) {
		cut := tiling{tile: shape, rowTiles: ceilDiv(rows, shape.long), columnTiles: ceilDiv(columns, shape.short)}
		if m.broad {
			cut.rowTiles, cut.columnTiles = ceilDiv(rows, shape.short), ceilDiv(columns, shape.long)
		}
		slab := shape.depthBytes / elementBytes
		filling := ceilDiv(2*shape.resident*t.Multiprocessors, cut.rowTiles*cut.columnTiles)
		for splits := leastSplits; splits <= min(leastSplits+filling, mostSplits); splits++ {
			cut.splitDepth = ceilDiv(ceilDiv(depth, splits), slab) * slab
			cut.splits = ceilDiv(depth, cut.splitDepth)
			if cycles := t.cycles(cut, rows*columns); cycles < least {
				best, least, ok = cut, cycles, true
			}
		}
	}
	return best, ok
}

func (t Target) usableTiles(m gemm) (usable []tile) {
	for _, shape := range t.tiles() {
		if shape.wide && !m.wide || t.Dropped.Has(t.tiledKernel(m.pass, shape)) {
			continue
		}
		if t.Tile == shape.String() {
			return []tile{shape}
		}
		usable = append(usable, shape)
	}
	return usable
}
