package data

import "context"

// stream has the workers decode a ring of samples ahead, and returns them in order.
type stream struct {
	order     *order
	undecoded chan *decoding
	ring      []decoding
	oldest    int
	current   *decoding // what next returned last
}

// decoding is one entry of the ring.
type decoding struct {
	visit
	bytes []byte
	ok    bool
	done  chan struct{}
}

// decodeDepth is the ring's length: long enough that one slow file leaves no worker idle.
func decodeDepth(sampleLen, workers int) int {
	return max(workers+1, min(16*workers, prefetchBytes/sampleLen))
}

func newStream(order *order, sampleLen, workers int) *stream {
	depth := decodeDepth(sampleLen, workers)
	s := &stream{order: order, undecoded: make(chan *decoding, depth), ring: make([]decoding, depth)}
	for i := range s.ring {
		s.ring[i] = decoding{bytes: make([]byte, sampleLen), done: make(chan struct{}, 1)}
		s.submit(&s.ring[i])
	}
	return s
}

func (s *stream) submit(sample *decoding) {
	sample.visit = s.order.step()
	s.undecoded <- sample
}

// next returns the next listed sample, good or bad. It is valid until the next call.
func (s *stream) next(ctx context.Context) (*decoding, error) {
	if s.current != nil {
		s.submit(s.current)
	}
	s.current = &s.ring[s.oldest]
	s.oldest = (s.oldest + 1) % len(s.ring)
	select {
	case <-s.current.done:
		return s.current, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
