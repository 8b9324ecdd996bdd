package augment

// Levels normalises pixels: a channel's value is its weighted sum of bytes
// times Scale, rounded to a float32, plus Offset.
type Levels struct{ Scale, Offset [3]float32 }

// Levels returns what a device needs, besides the maps, to sample as s does.
func (s *Sampler) Levels() *Levels { return &Levels{Scale: s.scale, Offset: s.offset} }
