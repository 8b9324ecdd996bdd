package cpu

import "gpubench-tui/engine/internal/plan"

// maxNarrowOutputs is the most outputs of a dense layer whose sums are cut into parts.
const maxNarrowOutputs = 1024

// narrow says whether a sweep is a dense layer with too few samples and outputs to share out.
func (s *sweep) narrow() bool {
	onePixel := s.from.Pixels() == s.from.N && s.to.Pixels() == s.to.N
	dense := onePixel && s.depth() == s.from.C && s.down.spans[0].taps*s.across.spans[0].taps == 1
	return dense && s.depth() >= 2*packDepth && s.to.N <= maxBlockPixels && s.to.C <= maxNarrowOutputs
}

// inParts adds a phase that multiplies by each part of each panel, and one that
// adds up the parts. In training, weights are packed just before their one use.
func (c *compiler) inParts(s *sweep) {
	parts, panels := cut{s.depth(), packDepth}, s.panels.pieces()
	sums := c.scratch(parts.pieces() * s.to.Len())
	if c.mode == plan.Infer {
		c.packPanels(s)
	}
	c.phase(parts.pieces()*panels, func(w *worker, task int) {
		firstRow, rows := parts.piece(task / panels)
		col, cols := s.panels.piece(task % panels)
		panel := matrix(w.free(), roundUp(cols, w.Lanes))
		if s.packed == nil {
			s.pack(w, panel, firstRow, rows, col, cols)
		} else {
			panel = s.panel(w, firstRow, col, cols)
		}
		p := w.plainProduct(s.to.N, s.from.C, s.to.C)
		p.A, p.AStep, p.B, p.BStep = w.at(s.source, firstRow), 1, panel.Data, panel.Stride
		p.C, p.Cols, p.Depth = w.at(sums, task/panels*s.to.Len()+col), cols, rows
		w.Multiply()
	})
	c.patches(cut{s.to.N, 1}, evenly(s.to.C, len(noBias), lineLen), func(w *worker, _ int, p patch) {
		total := matrix(w.free(), 0)
		w.sumRows(parts.pieces(), p.channels, total, w.rows(sums, p.first, s.to.Len()))
		s.finish(w, total, p.first, p.channel, 1, p.channels)
	})
}
