package cpu

import (
	"sort"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

const (
	// tileRows is the height of the product's tile: blocks are best a multiple of it.
	tileRows = 6
	// A block of pixels and a panel of weights, at most maxDepth deep, stay in the second-level cache.
	maxBlockPixels = 192
	maxDepth       = 768
	// tasksPerThread is enough that the last task of a phase keeps the others waiting little.
	tasksPerThread = 16
	// leastTasksPerThread serves where smaller tasks repeat work.
	leastTasksPerThread = 4
	// packDepth is how many rows of a panel are packed at a time.
	packDepth = 256
	// maxPooledChannels is the most that a block of pixels can have in the workspace.
	maxPooledChannels = 256
)

// sweep is a convolution in either direction: each pixel of the result is a
// product of the source's pixels under a window, read in place, with packed weights.
type sweep struct {
	*convolution
	source       *plan.Tensor
	down, across axis
	groups       cut // of panels, for one task
	regions      []region
}

// region is the pixels of all samples that lie in two spans.
type region struct {
	down, across span
	blocks       cut
	firstBlock   int // among all regions
}

// packPanels adds the phase that packs the weights, a part of a panel at a time.
func (c *compiler) packPanels(s *sweep) {
	s.packed = c.packed(s.depth() * roundUp(s.to.C, c.kernels.Lanes))
	parts, panels := cut{s.depth(), packDepth}, s.panels.pieces()
	c.packing(parts.pieces()*panels, func(w *worker, task int) {
		firstRow, rows := parts.piece(task / panels)
		firstCol, cols := s.panels.piece(task % panels)
		s.pack(w, s.panel(w, firstRow, firstCol, cols), firstRow, rows, firstCol, cols)
	})
}

func (c *compiler) sweep(s *sweep) {
	if s.narrow() {
		c.inParts(s)
		return
	}
	c.packPanels(s)
	if s.pooled {
		s.groups = cut{s.panels.pieces(), s.panels.pieces()}
		c.over(evenly(halved(s.to).Pixels(), maxBlockPixels/4, tileRows/2), s.doPooled)
		return
	}
	c.phase(s.divide(c.threads*tasksPerThread), s.do)
}

func (s *sweep) depth() int { return len(s.down.order) * len(s.across.order) * s.from.C }

// panel returns the packed weights of a piece of s.panels, from a row on.
func (s *sweep) panel(w *worker, firstRow, firstCol, cols int) kernel.Matrix {
	stride := roundUp(cols, w.Lanes)
	return w.rows(s.packed, firstCol*s.depth()+firstRow*stride, stride)
}

// divide cuts the work into about the wanted number of tasks or more, and returns how many.
func (s *sweep) divide(wanted int) int {
	pixels, panels := s.to.Pixels(), s.panels.pieces()
	s.groups = evenly(panels, ceilDiv(panels, ceilDiv(wanted, ceilDiv(pixels, maxBlockPixels))), 1)
	// Smaller blocks fetch the weights more often, so they serve only to give each thread some.
	blockPixels := roundUp(ceilDiv(pixels*s.groups.pieces()*tasksPerThread/2, wanted), tileRows)
	blocks := 0
	for _, down := range s.down.spans {
		for _, across := range s.across.spans {
			r := region{down: down, across: across, firstBlock: blocks}
			r.blocks = evenly(s.to.N*down.count*across.count, min(blockPixels, maxBlockPixels), tileRows)
			s.regions = append(s.regions, r)
			blocks += r.blocks.pieces()
		}
	}
	return blocks * s.groups.pieces()
}

// do computes one block of pixels for one group of panels.
func (s *sweep) do(w *worker, task int) {
	block, group := task/s.groups.pieces(), task%s.groups.pieces()
	r := &s.regions[sort.Search(len(s.regions), func(i int) bool { return s.regions[i].firstBlock > block })-1]
	s.locate(w, r, block-r.firstBlock)
	s.sum(w, r, group)
}

// sweepCanPool says whether a convolution is all one region of whole squares.
func sweepCanPool(g ops.Geometry) bool {
	return g.PadH == 0 && g.PadW == 0 && g.Out.H%2 == 0 && g.Out.W%2 == 0 && g.Out.C <= maxPooledChannels
}

// doPooled computes the pixels of some squares in the workspace, and pools them.
func (s *sweep) doPooled(w *worker, first, squares int) {
	pooled, stride := halved(s.to), roundUp(s.to.C, lineLen)
	p := w.plainProduct(4*squares, 0, stride)
	across, down := s.across.sourceStep*s.from.C, s.down.sourceStep*s.from.W*s.from.C
	line, col := first/pooled.W, first%pooled.W
	for rows := p.ARows; len(rows) > 0; line, col = line+1, 0 {
		start := line/pooled.H*s.from.SampleLen() + line%pooled.H*2*down
		for ; col < pooled.W && len(rows) > 0; col, rows = col+1, rows[4:] {
			a := start + 2*col*across
			rows[0], rows[1], rows[2], rows[3] = a, a+across, a+down, a+down+across
		}
	}
	s.sum(w, &region{down: s.down.spans[0], across: s.across.spans[0]}, 0)
	s.pool(w, matrix(w.free(), 4*stride), stride, 2*stride, first*s.to.C, 0, squares, s.to.C)
}

// sum multiplies the located pixels of a region by one group of panels.
func (s *sweep) sum(w *worker, r *region, group int) {
	// Each row of the window is one run of memory, in the source and in a panel.
	rowLen := r.across.taps * s.from.C
	if rowLen == 0 || r.down.taps == 0 {
		w.Product.Runs = 0
		s.multiply(w, group, 0, true, true)
		return
	}
	p := &w.Product
	p.AStep, p.ARun = 1, s.from.W*s.from.C
	runs, parts := evenly(r.down.taps, max(maxDepth/rowLen, 1), 1), evenly(rowLen, maxDepth, lineLen)
	chunks := runs.pieces() * parts.pieces()
	for chunk := 0; chunk < chunks && !w.stopped(); chunk++ {
		var run, skipped int
		run, p.Runs = runs.piece(chunk / parts.pieces())
		skipped, p.Depth = parts.piece(chunk % parts.pieces())
		p.A = w.at(s.source, run*p.ARun+skipped)
		tap := (r.down.tap+run)*len(s.across.order) + r.across.tap
		s.multiply(w, group, tap*s.from.C+skipped, chunk == 0, chunk == chunks-1)
	}
}

// locate gives the worker's product the places of a block's pixels.
func (s *sweep) locate(w *worker, r *region, block int) {
	first, pixels := r.blocks.piece(block)
	aRows, cRows := w.aRows[:pixels], w.cRows[:pixels]
	aStep, cStep := s.across.sourceStep*s.from.C, s.across.step*s.to.C
	line, col := first/r.across.count, first%r.across.count
	sample, row := line/r.down.count, line%r.down.count
	for i := 0; i < pixels; col = 0 {
		a := ((sample*s.from.H+r.down.source+row*s.down.sourceStep)*s.from.W + r.across.source) * s.from.C
		c := ((sample*s.to.H+r.down.first+row*s.down.step)*s.to.W + r.across.first) * s.to.C
		for ; col < r.across.count && i < pixels; col, i = col+1, i+1 {
			aRows[i], cRows[i] = a+col*aStep, c+col*cStep
		}
		if row++; row == r.down.count {
			sample, row = sample+1, 0
		}
	}
	w.Product.ARows, w.Product.CRows = aRows, cRows
}

// multiply adds one chunk of the depth, which starts at a row of the panels, to the result.
func (s *sweep) multiply(w *worker, group, panelRow int, first, last bool) {
	p := &w.Product
	firstPanel, panels := s.groups.piece(group)
	for i := 0; i < panels && !w.stopped(); i++ {
		col, cols := s.panels.piece(firstPanel + i)
		panel := s.panel(w, panelRow, col, cols)
		p.B, p.BStep, p.BRun = panel.Data, panel.Stride, len(s.across.order)*s.from.C*panel.Stride
		if p.Cols = cols; s.pooled {
			p.C = w.free()[col:]
		} else {
			p.C = w.at(s.result, col)
		}
		p.Addend, p.Bias, p.ReLU, p.Gate = p.C, nil, false, nil
		if first {
			p.Addend = w.at(s.addend, col)
		}
		if last && !s.pooled {
			p.Bias, p.ReLU, p.Gate = w.at(s.bias, col), s.relu, w.at(s.gate, col)
		}
		w.Multiply()
	}
}
