package kernels

import (
	"math"

	"gpubench-tui/engine/internal/ops"
)

func init() { register(rotary) }

func rotary(_ Target, c *Call, op ops.Rotary) []Launch {
	c.InPlace = true
	var turns [ops.MaxHeadWidth / 2]uint64
	half := op.HeadWidth / 2
	for pair := range half {
		turns[pair] = uint64(int64(math.Remainder(op.Frequency(pair)/(2*math.Pi), 1)*0x1p63)) << 1
	}
	p := packsOf(c.Out[0].Type, c.Out[0].Len()/2, half)
	return []Launch{p.launch("rotary", "rotary", Tensors{c.Out[0], c.In[0], c.In[1]}, struct {
		turns                    [len(turns)]uint64
		packs                    uint32
		halfPacks, heads, length divisor
		turnedHeads              uint32
	}{
		turns, uint32(p.count),
		divideBy(half / p.width), divideBy(op.Queries + 2*op.Keys), divideBy(op.Length), uint32(op.Queries + op.Keys),
	})}
}
