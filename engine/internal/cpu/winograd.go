package cpu

import "gpubench-tui/engine/internal/cpu/kernel"

const (
	// A block's transformed tiles, before and after the products, stay in the second-level cache.
	maxBlockTiles = 24
	// packChannels is how many of the source's channels have their weights transformed at a time.
	packChannels = 8
)

// winograd is a 3x3 convolution in either direction, as products at the points.
type winograd struct {
	*convolution
	source patchwork
	blocks cut // of tiles
	groups cut // of panels, for one task
}

func (c *compiler) winograd(conv *convolution, source image, padH, padW int) {
	s := &winograd{convolution: conv, source: patchwork{source, tile(conv.to), kernel.SpreadInput, padH, padW}}
	tiles, panels, parts := s.source.count(), s.panels.pieces(), cut{s.from.C, packChannels}
	s.packed = c.packed(points * s.from.C * roundUp(s.to.C, c.kernels.Lanes))
	c.packing(parts.pieces()*panels, func(w *worker, task int) {
		channel, channels := parts.piece(task / panels)
		col, cols := s.panels.piece(task % panels)
		s.spreadFilters(w, channel, channels, col, cols)
	})

	// Smaller blocks fetch the weights more often, and smaller groups repeat the transform.
	wanted := c.threads * leastTasksPerThread
	blockTiles := min(maxBlockTiles, roundUp(ceilDiv(tiles*panels, wanted), tileRows))
	s.blocks = evenly(tiles, blockTiles, tileRows)
	s.groups = evenly(panels, ceilDiv(panels, ceilDiv(wanted, s.blocks.pieces())), 1)
	c.phase(s.blocks.pieces()*s.groups.pieces(), s.do)
}

// panel returns the transformed weights of a piece of s.panels.
func (s *winograd) panel(w *worker, firstCol, cols int) spectrum {
	stride := roundUp(cols, w.Lanes)
	return spectrum{w.rows(s.packed, firstCol*points*s.from.C, stride), s.from.C * stride}
}

func (s *winograd) spreadFilters(w *worker, channel, channels, col, cols int) {
	panel := s.panel(w, col, cols)
	length := channels * panel.Stride
	step, taps, half := oddStride(length), w.workspace, w.free()
	for tap := range filterSide * filterSide {
		s.pack(w, matrix(taps[tap*step:], panel.Stride), tap*s.from.C+channel, channels, col, cols)
	}
	w.Transform(kernel.SpreadFilter, filterSide, length, matrix(half, step), filterSide*step, matrix(taps, step), filterSide*step)
	w.Transform(kernel.SpreadFilter, pointSide, length,
		matrix(panel.at(0, channel, 0).Data, pointSide*panel.step), panel.step, matrix(half, filterSide*step), step)
}

// do computes one block of tiles for one group of panels.
func (s *winograd) do(w *worker, task int) {
	firstTile, tiles := s.blocks.piece(task / s.groups.pieces())
	firstPanel, panels := s.groups.piece(task % s.groups.pieces())
	inputs, free := takeSpectrum(w.free(), tiles, s.from.C)
	sums, _ := takeSpectrum(free, tiles, s.panels.size)
	s.source.spread(w, inputs, firstTile, tiles, 0, s.from.C)

	p := w.plainProduct(tiles, inputs.Stride, sums.Stride)
	p.AStep, p.Depth = 1, s.from.C
	for i := 0; i < panels && !w.stopped(); i++ {
		col, cols := s.panels.piece(firstPanel + i)
		panel := s.panel(w, col, cols)
		p.BStep, p.Cols = panel.Stride, cols
		for point := range points {
			p.A, p.B, p.C = inputs.Data[point*inputs.step:], panel.Data[point*panel.step:], sums.Data[point*sums.step:]
			w.Multiply()
		}
		for done := 0; done < tiles; {
			corner, count := s.source.run(firstTile+done, tiles-done, sums.Stride)
			corner.channel = col
			s.gather(w, spectrum{below(sums.Matrix, done), sums.step}, corner, count, cols)
			done += count
		}
	}
}

// gather turns the sums of a run of tiles into pixels of the result.
func (s *winograd) gather(w *worker, sums spectrum, corner spot, tiles, cols int) {
	half, whole, stride := w.runBuffer(0), w.runBuffer(1), sums.Stride
	step, width := oddStride(tiles*tileSide*stride), min(tiles*tileSide, s.to.W-corner.col)
	for i := range pointSide {
		w.Transform(kernel.GatherOutput, tiles, cols,
			matrix(half[i*step:], tileSide*stride), stride, sums.at(i*pointSide, 0, 0), sums.step)
	}
	w.Transform(kernel.GatherOutput, width, cols, matrix(whole, stride), step, matrix(half, stride), step)

	rows := min(tileSide, s.to.H-corner.row)
	if !s.pooled {
		for i := range rows {
			s.finish(w, matrix(whole[i*step:], stride), corner.in(s.to)+i*s.to.W*s.to.C, corner.channel, width, cols)
		}
		return
	}
	if width < 2 { // a last, odd column, which the pool drops
		return
	}
	for i := range rows / 2 {
		at := spot{corner.sample, corner.row/2 + i, corner.col / 2, corner.channel}
		s.pool(w, matrix(whole[2*i*step:], 2*stride), stride, step, at.in(halved(s.to)), corner.channel, width/2, cols)
	}
}
