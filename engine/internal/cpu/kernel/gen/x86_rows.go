//go:build asmgen

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// literal leaves the constant in memory, as AVX2 has too few registers for a polynomial's.
func (e *x86) literal(bits uint32) op {
	if _, made := e.literals[bits]; !made {
		e.literals[bits] = e.table(fmt.Sprintf("literal%08x", bits), maxLanes, func(int) uint32 { return bits })
	}
	return e.literals[bits]
}

func (e *x86) timesPlus(v, factor, term op) { e.VFMADD213PS(term, factor, v) }

func (e *x86) shiftLeft(to, v op, bits uint8) { e.VPSLLD(operand.U8(bits), v, to) }

func (e *x86) lower(ceiling, v op) { e.VMINPS(v, ceiling, v) }

func (e *x86) fetchAhead(at op, aheadBytes int) { e.PREFETCHT1(at.(mem).Offset(aheadBytes)) }

func (e *x86) splat(row op, index int) op { return e.broadcast(row.(mem).Offset(index * floatBytes)) }

func (e *x86) combine(total op, o operation, v op) {
	if !e.ragged {
		e.do(total, total, o, v)
		return
	}
	e.scoped(func() {
		next := e.vector()
		e.do(next, total, o, v)
		e.replace(e.tail, next, total)
	})
}

func (e *x86) storeTotal(v op, o operation, row op, index int) {
	const swapPairs, swapNeighbours = operand.U8(0x4e), operand.U8(0xb1)
	e.scoped(func() {
		total, other := v.(reg.VecPhysical), e.physical()
		if e.opmasks {
			e.VEXTRACTF32X8(operand.U8(1), total, other.AsY())
			e.do(total.AsY(), total.AsY(), o, other.AsY())
			e.VEXTRACTF32X4(operand.U8(1), total.AsY(), other.AsX())
		} else {
			e.VEXTRACTF128(operand.U8(1), total, other.AsX())
		}
		e.do(total.AsX(), total.AsX(), o, other.AsX())
		for _, order := range []operand.U8{swapPairs, swapNeighbours} {
			e.VPERMILPS(order, total.AsX(), other.AsX())
			e.do(total.AsX(), total.AsX(), o, other.AsX())
		}
		e.VMOVSS(total.AsX(), row.(mem).Offset(index*floatBytes))
	})
}
