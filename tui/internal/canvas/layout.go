package canvas

// Part returns a rectangle of the canvas, cut to fit.
func (c Canvas) Part(x, y, width, height int) Canvas {
	x, y = max(x, 0), max(y, 0)
	c.Width, c.Height = min(width, c.Width-x), min(height, c.Height-y)
	if c.Width <= 0 || c.Height <= 0 {
		return Canvas{Theme: c.Theme}
	}
	c.cells = c.cells[y*c.stride+x:]
	return c
}

// Row returns one row.
func (c Canvas) Row(y int) Canvas {
	if y < 0 {
		y = c.Height
	}
	return c.Part(0, y, c.Width, 1)
}

// Inset leaves a margin at the left and right, and another at the top and bottom.
func (c Canvas) Inset(columns, rows int) Canvas {
	return c.Part(columns, rows, c.Width-2*columns, c.Height-2*rows)
}

// Center returns a rectangle in the middle.
func (c Canvas) Center(width, height int) Canvas {
	return c.Part((c.Width-width)/2, (c.Height-height)/2, width, height)
}

// CutTop takes rows off the top, and returns them.
func (c *Canvas) CutTop(rows int) Canvas {
	cut := c.Part(0, 0, c.Width, rows)
	*c = c.Part(0, cut.Height, c.Width, c.Height)
	return cut
}

// CutBottom takes rows off the bottom, and returns them.
func (c *Canvas) CutBottom(rows int) Canvas {
	cut := c.Part(0, c.Height-rows, c.Width, rows)
	*c = c.Part(0, 0, c.Width, c.Height-cut.Height)
	return cut
}

// CutLeft takes columns off the left, and returns them.
func (c *Canvas) CutLeft(columns int) Canvas {
	cut := c.Part(0, 0, columns, c.Height)
	*c = c.Part(cut.Width, 0, c.Width, c.Height)
	return cut
}

// CutRight takes columns off the right, and returns them.
func (c *Canvas) CutRight(columns int) Canvas {
	cut := c.Part(c.Width-columns, 0, columns, c.Height)
	*c = c.Part(0, 0, c.Width-cut.Width, c.Height)
	return cut
}

// Rows shares out the height by weight.
func (c Canvas) Rows(weights ...int) []Canvas { return split(c.Height, weights, c.CutTop) }

// Columns shares out the width by weight.
func (c Canvas) Columns(weights ...int) []Canvas { return split(c.Width, weights, c.CutLeft) }

func split(length int, weights []int, cut func(int) Canvas) []Canvas {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	parts := make([]Canvas, len(weights))
	for i, weight := range weights {
		size := (length*weight + total - 1) / total
		parts[i] = cut(size)
		length, total = length-size, total-weight
	}
	return parts
}
