package kernel

const portableLanes = 4

// multiplyGo works in tiles of two rows by four columns, whose sums stay in registers.
func multiplyGo(p *Product) {
	for upper := 0; upper < len(p.ARows); upper += 2 {
		lower := min(upper+1, len(p.ARows)-1)
		for col := 0; col < p.Cols; col += portableLanes {
			var sums [2][portableLanes]float32
			for run := range p.Runs {
				a := p.A[run*p.ARun:]
				p.addRun(&sums, a[p.ARows[upper]:], a[p.ARows[lower]:], p.B[run*p.BRun+col:])
			}
			for i := range lower - upper + 1 {
				p.finish(sums[i][:min(portableLanes, p.Cols-col)], p.CRows[upper+i], col)
			}
		}
	}
}

func (p *Product) addRun(sums *[2][portableLanes]float32, upper, lower, b []float32) {
	u0, u1, u2, u3 := sums[0][0], sums[0][1], sums[0][2], sums[0][3]
	l0, l1, l2, l3 := sums[1][0], sums[1][1], sums[1][2], sums[1][3]
	aStep, bStep := p.AStep, p.BStep
	for ai, bi, end := 0, 0, p.Depth*aStep; ai < end; ai, bi = ai+aStep, bi+bStep {
		u, l, v := upper[ai], lower[ai], b[bi:bi+portableLanes:bi+portableLanes]
		u0, l0 = u0+u*v[0], l0+l*v[0]
		u1, l1 = u1+u*v[1], l1+l*v[1]
		u2, l2 = u2+u*v[2], l2+l*v[2]
		u3, l3 = u3+u*v[3], l3+l*v[3]
	}
	*sums = [2][portableLanes]float32{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

func (p *Product) finish(sums []float32, rowStart, firstCol int) {
	for i, sum := range sums {
		at := rowStart + firstCol + i
		if p.Addend != nil {
			sum += p.Addend[at]
		}
		if p.Bias != nil {
			sum += p.Bias[firstCol+i]
		}
		if p.ReLU {
			sum = atLeast(0, sum)
		}
		if p.Gate != nil {
			sum = keepIf(p.Gate[at] > 0, sum)
		}
		p.C[at] = sum
	}
}
