package data

import "gpubench-tui/engine/internal/rng"

// Place is a point in a split: Position counts listed samples, bad ones too, in the epoch's order.
type Place struct{ Epoch, Position int }

// visit is one sample's turn in an epoch.
type visit struct {
	Place
	index int
}

// order is the sequence of a split's samples, epoch after epoch. Every pipeline follows it.
type order struct {
	samples *sampleList
	next    Place
	key     rng.Key
	indices []int32 // the permutation of next.Epoch; nil without shuffling
}

func newOrder(samples *sampleList, options Options, from Place) *order {
	o := &order{samples: samples, key: rng.New(options.Seed, rng.Shuffle)}
	if options.Shuffle && samples.canShuffle {
		o.indices = make([]int32, samples.count)
	}
	o.seek(from)
	return o
}

func (o *order) seek(place Place) {
	o.next = place
	o.key.Sub(uint32(place.Epoch)).Permute(o.indices)
}

// step returns the next sample, good or bad.
func (o *order) step() visit {
	if o.next.Position >= o.samples.count {
		o.seek(Place{Epoch: o.next.Epoch + 1})
	}
	v := visit{Place: o.next, index: o.next.Position}
	if o.indices != nil {
		v.index = int(o.indices[v.Position])
	}
	o.next.Position++
	return v
}

func (o *order) ref(epoch, index int) sampleRef {
	return sampleRef{split: o.samples.split, epoch: epoch, index: index}
}
