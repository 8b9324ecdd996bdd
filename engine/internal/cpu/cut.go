package cpu

// cut divides a length into pieces of one size, of which the last may be short.
type cut struct{ length, size int }

// evenly cuts a length into as few pieces as hold at most limit each, alike in
// size and a multiple of unit, as limit must be.
func evenly(length, limit, unit int) cut {
	return cut{length, roundUp(ceilDiv(length, ceilDiv(length, limit)), unit)}
}

func (c cut) pieces() int { return ceilDiv(c.length, c.size) }

func (c cut) piece(i int) (first, length int) { return i * c.size, min(c.size, c.length-i*c.size) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, unit int) int { return ceilDiv(a, unit) * unit }
