package data

import "context"

// stream keeps a ring of images with the workers, and hands them on in order.
type stream struct {
	order     *order
	undecoded chan *decoding
	ring      []decoding
	oldest    int
	lent      *decoding // what next returned last
}

// decoding is one image on its way through a worker.
type decoding struct {
	visit
	pixels []byte
	ok     bool
	done   chan struct{}
}

// decodeDepth is the ring's length: long enough that one slow file leaves no worker idle.
func decodeDepth(sampleLen, workers int) int {
	return max(workers+1, min(16*workers, prefetchBytes/sampleLen))
}

func newStream(order *order, sampleLen, workers int) *stream {
	depth := decodeDepth(sampleLen, workers)
	s := &stream{order: order, undecoded: make(chan *decoding, depth), ring: make([]decoding, depth)}
	for i := range s.ring {
		s.ring[i] = decoding{pixels: make([]byte, sampleLen), done: make(chan struct{}, 1)}
		s.submit(&s.ring[i])
	}
	return s
}

func (s *stream) submit(image *decoding) {
	image.visit = s.order.step()
	s.undecoded <- image
}

// next returns the next listed image, good or bad. It is valid until the next call.
func (s *stream) next(ctx context.Context) (*decoding, error) {
	if s.lent != nil {
		s.submit(s.lent)
	}
	s.lent = &s.ring[s.oldest]
	s.oldest = (s.oldest + 1) % len(s.ring)
	select {
	case <-s.lent.done:
		return s.lent, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
