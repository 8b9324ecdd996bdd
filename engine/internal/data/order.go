package data

import "gpubench-tui/engine/internal/rng"

// Place is a point in a split: Position counts listed samples, bad ones too, in the epoch's order.
type Place struct{ Epoch, Position int }

// visit is one sample's turn in an epoch.
type visit struct {
	Place
	index int
}

// order walks through a split, epoch after epoch. Every pipeline follows it.
type order struct {
	next    Place
	count   int
	key     rng.Key
	indices []int32 // the permutation of next.Epoch; nil without shuffling
}

// newOrder shuffles training samples alone, and never noise, which is random already.
func (f *Feed) newOrder(split Split, from Place) *order {
	o := &order{count: len(f.dataset.splits[split].labels), key: rng.New(f.options.Seed, rng.Shuffle)}
	if f.options.Shuffle && split == Train && !f.dataset.Synthetic {
		o.indices = make([]int32, o.count)
	}
	o.seek(from)
	return o
}

func (o *order) seek(place Place) {
	o.next = place
	o.key.Sub(uint32(place.Epoch)).Permute(o.indices)
}

func (o *order) step() visit {
	if o.next.Position >= o.count {
		o.seek(Place{Epoch: o.next.Epoch + 1})
	}
	v := visit{Place: o.next, index: o.next.Position}
	if o.indices != nil {
		v.index = int(o.indices[v.Position])
	}
	o.next.Position++
	return v
}
