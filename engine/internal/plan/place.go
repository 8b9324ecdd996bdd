package plan

import (
	"cmp"
	"slices"
)

// block is bytes of the arena that are in use from one call to another, inclusive.
type block struct {
	offset, size int
	first, last  int
}

// Place gives each arena tensor an offset such that tensors alive together do
// not overlap, and records the arena's size. The largest go first, each in the
// lowest gap that holds it.
func (p *Plan) Place() {
	blocks, blockOf := p.lifetimes()
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(b.size, a.size) })

	p.Sizes[Arena] = 0
	placed := make([]*block, 0, len(blocks)) // by offset
	for _, b := range blocks {
		for _, other := range placed {
			if other.offset >= b.offset+b.size {
				break
			}
			if other.first <= b.last && b.first <= other.last {
				b.offset = max(b.offset, other.offset+other.size)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, b, func(a, b *block) int { return cmp.Compare(a.offset, b.offset) })
		placed = slices.Insert(placed, at, b)
		p.Sizes[Arena] = max(p.Sizes[Arena], b.offset+b.size)
	}
	for tensor, b := range blockOf {
		for _, view := range tensor.views {
			view.Offset += b.offset - tensor.Offset
		}
		tensor.Offset = b.offset
	}
}

// lifetimes returns the arena's blocks, and the one that holds each tensor.
func (p *Plan) lifetimes() ([]*block, map[*Tensor]*block) {
	readers := p.Readers()
	var blocks []*block
	blockOf := make(map[*Tensor]*block)
	for i, call := range p.Calls {
		for slot, out := range call.Out {
			if out = out.orWhole(); out.Space != Arena {
				continue
			}
			b := blockOf[out]
			if b == nil && slot == 0 && call.InPlace {
				if source := blockOf[call.In[0]]; source != nil && source.last == i && source.size >= out.Bytes() {
					b = source
				}
			}
			if b == nil {
				b = &block{size: Align(out.Bytes()), first: i}
				blocks = append(blocks, b)
			}
			blockOf[out] = b
			b.last = max(b.last, i)
			if uses := readers[out]; len(uses) > 0 {
				b.last = max(b.last, uses[len(uses)-1])
			}
		}
	}
	return blocks, blockOf
}
