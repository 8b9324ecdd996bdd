package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
)

// Winograd's F(4x4, 3x3) turns a tile of the result into a product at each of
// 6x6 points: a quarter of the multiplications of 4x4 windows of 3x3.
const (
	filterSide = 3
	tileSide   = 4
	pointSide  = 6
	points     = pointSide * pointSide

	// A transform goes along one axis and then the other, over a run of tiles
	// that stays in the first-level cache in between.
	maxRunChannels = 64
	runLen         = 256 // tiles times channels
	runBufferLen   = pointSide * (runLen*pointSide + 2*lineLen)

	minWinogradChannels = 16
	maxWinogradChannels = 512
)

// suitsWinograd says whether all three passes of a convolution are faster with
// the transforms, by a count of multiplications and of what costs as much.
func suitsWinograd(g ops.Geometry) bool {
	const perTileChannel, perWeight, perFilterTap = 16, 48, filterSide * filterSide
	shaped := g.Height == filterSide && g.Width == filterSide && g.StrideH == 1 && g.StrideW == 1 && max(g.PadH, g.PadW) < filterSide
	if !shaped || min(g.In.C, g.Out.C) < minWinogradChannels || max(g.In.C, g.Out.C) > maxWinogradChannels {
		return false
	}
	weights := g.In.C * g.Out.C
	cost := points * (tile(g.Out).count()*(weights+perTileChannel*(g.In.C+g.Out.C)) + perWeight*weights)
	return cost < perFilterTap*g.Out.Pixels()*weights
}

// tiling numbers the tiles of a result, row by row.
type tiling struct{ samples, down, across int }

func tile(s ops.Shape) tiling { return tiling{s.N, ceilDiv(s.H, tileSide), ceilDiv(s.W, tileSide)} }

func (t tiling) count() int { return t.samples * t.down * t.across }

// run returns the corner of a tile, and how many of the tiles left to transform together from there.
func (t tiling) run(first, left, channels int) (corner spot, tiles int) {
	line, col := first/t.across, first%t.across
	tiles = evenly(min(left, t.across-col), runLen/channels, 1).size
	return spot{sample: line / t.down, row: line % t.down * tileSide, col: col * tileSide}, tiles
}

// spectrum is a matrix for each point.
type spectrum struct {
	kernel.Matrix
	step int // from one point to the next
}

// takeSpectrum takes memory from the start of free, and returns the rest.
func takeSpectrum(free []float32, rows, cols int) (spectrum, []float32) {
	stride := roundUp(cols, lineLen)
	step := oddStride(rows * stride)
	return spectrum{matrix(free, stride), step}, free[points*step:]
}

func (s spectrum) at(point, row, col int) kernel.Matrix {
	return matrix(s.Data[point*s.step+row*s.Stride+col:], s.Stride)
}

// patchwork is an image as the squares that the tiles of a result depend on.
type patchwork struct {
	image
	tiling
	transform  kernel.Kernel
	padH, padW int
}

// spread transforms some channels of some tiles' squares, each into a row of to.
func (p *patchwork) spread(w *worker, to spectrum, firstTile, tiles, firstChannel, channels int) {
	groups := evenly(channels, maxRunChannels, lineLen)
	for done := 0; done < tiles; {
		corner, count := p.run(firstTile+done, tiles-done, groups.size)
		corner.row, corner.col = corner.row-p.padH, corner.col-p.padW
		for group := range groups.pieces() {
			col, cols := groups.piece(group)
			corner.channel = firstChannel + col
			half, step := p.spreadDown(w, corner, count, cols)
			for i := range pointSide {
				w.Transform(p.transform, count, cols, to.at(i*pointSide, done, col), to.step,
					matrix(half.Data[i*step:], tileSide*half.Stride), half.Stride)
			}
		}
		done += count
	}
}

// spreadDown transforms the columns under a run of tiles. It returns the first row of results, and the step to the next.
func (p *patchwork) spreadDown(w *worker, corner spot, tiles, channels int) (half kernel.Matrix, step int) {
	side := len(kernel.Transforms[p.transform][0])
	width := (tiles-1)*tileSide + side
	half = matrix(w.runBuffer(0), roundUp(channels, lineLen))
	step = oddStride(width * half.Stride)
	low, high := max(corner.col, 0), min(corner.col+width, p.W)
	if p.places != nil || corner.row < 0 || corner.row+side > p.H || low >= high {
		staged := matrix(w.runBuffer(1), half.Stride)
		for i := range side {
			p.read(w, matrix(staged.Data[i*step:], half.Stride), corner, width, channels)
			corner.row++
		}
		w.Transform(p.transform, width, channels, half, step, staged, step)
		return half, step
	}
	before, after := low-corner.col, corner.col+width-high
	w.Run(kernel.Zero, pointSide, before*half.Stride, matrix(half.Data, step))
	w.Run(kernel.Zero, pointSide, after*half.Stride, matrix(below(half, width-after).Data, step))
	corner.col = low
	w.Transform(p.transform, high-low, channels, below(half, before), step, w.rows(p.values, corner.in(p.Shape), p.C), p.W*p.C)
	return half, step
}
