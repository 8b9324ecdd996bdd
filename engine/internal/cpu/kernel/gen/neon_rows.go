//go:build asmgen

package main

// neonPairwise combine neighbouring lanes.
var neonPairwise = map[operation]encoding{plus: {"FADDP", 0x6E20D400}, greater: {"FMAXP", 0x6E20F400}}

func (e *neon) literal(bits uint32) op { return e.constant(bits) }

func (e *neon) timesPlus(v, factor, term op) {
	e.emit("VMOV %v.B16, %v.B16", term, neonSpare)
	e.do(neonSpare, v, addProduct, factor)
	e.emit("VMOV %v.B16, %v.B16", neonSpare, v)
}

func (e *neon) shiftLeft(to, v op, bits uint8) { e.emit("VSHL $%d, %v.S4, %v.S4", bits, v, to) }

func (e *neon) lower(ceiling, v op) { e.replace(e.compare(ceiling, less, v), ceiling, v) }

// fetchAhead leaves it to the processor, whose prefetchers cross pages.
func (e *neon) fetchAhead(op, int) {}

func (e *neon) splat(row op, index int) op {
	v := e.vector()
	e.emit("ADD $%d, %v, %v; VLD1R (%[3]v), [%v.S4]", index*floatBytes, row.(address).base, neonTemporary, v)
	return v
}

func (e *neon) combine(total op, o operation, v op) {
	if !e.ragged {
		e.do(total, total, o, v)
		return
	}
	e.scoped(func() {
		next, last := e.vector(), e.vector()
		e.do(next, total, o, v)
		e.emit("AND $%d, %v, %v; SUB $1, %[3]v; VDUP %[3]v, %v.S4", neonLanes-1, neonCols, neonTemporary, last)
		e.replace(e.atLeastUnsigned(last, e.laneNumbers()), next, total)
	})
}

func (e *neon) storeTotal(v op, o operation, row op, index int) {
	e.encode(neonPairwise[o], v, v, v)
	e.encode(neonPairwise[o], v, v, v)
	e.emit("FMOVS F%d, %d(%v)", int(v.(quad)), index*floatBytes, row.(address).base)
}
