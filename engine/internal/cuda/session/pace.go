package session

import (
	"cmp"
	"context"
	"time"
)

const (
	// The host keeps ahead of the GPU by lead or by leastSlots steps, whichever is
	// more, but not by so many launches that the driver would spin until it has room.
	lead           = 50 * time.Millisecond
	queuedLaunches = 900
	// A pass that may take longer than longPass, or has too many launches, is given to
	// the GPU a chunk at a time, two chunks ahead, so that little is left to run after a stop.
	longPass      = 100 * time.Millisecond
	chunkTime     = 20 * time.Millisecond
	chunkLaunches = queuedLaunches / 3
)

// estimate is how long a pass will take, going by another if it has not run yet. It is 0 if none has.
func (s *Session) estimate(p *compiledPass) time.Duration {
	if p.took > 0 || s.latest == nil {
		return p.took
	}
	return time.Duration(float64(s.latest.took) * p.cost / s.latest.cost)
}

// makeRoom lets a full queue run half empty, so that the host sleeps once in many steps.
func (s *Session) makeRoom(ctx context.Context, p *compiledPass) error {
	if err := s.poll(); err != nil {
		return err
	}
	ahead := leastSlots
	if estimate := s.estimate(p); estimate > 0 {
		ahead = max(min(int(lead/estimate), queuedLaunches/(len(p.Body)+len(p.Update)), s.slots()), leastSlots)
	}
	if s.inFlight() < ahead {
		return nil
	}
	return s.waitUntil(ctx, ahead/2)
}

// launchPaced launches a pass's body. It returns the context's error if it gave up part of the way.
func (s *Session) launchPaced(ctx context.Context, p *compiledPass) error {
	estimate := s.estimate(p)
	if estimate > 0 && estimate <= longPass && leastSlots*len(p.Body) <= queuedLaunches {
		return s.launch(p.Body)
	}
	var chunkCost float64 // while nothing is known, each launch is a chunk
	if estimate > 0 {
		chunkCost = p.cost * float64(chunkTime) / float64(estimate)
	}
	first, cost := 0, 0.0
	for i := range p.Body {
		if cost += p.Body[i].Cost; cost < chunkCost && i-first < chunkLaunches {
			continue
		}
		if err := s.launch(p.Body[first : i+1]); err != nil {
			return err
		}
		if err := cmp.Or(s.endChunk(ctx), ctx.Err()); err != nil {
			return err
		}
		first, cost = i+1, 0
	}
	return s.launch(p.Body[first:])
}

// endChunk marks the end of what has been launched, and waits for the mark before.
func (s *Session) endChunk(ctx context.Context) error {
	s.fences[0], s.fences[1] = s.fences[1], s.fences[0]
	if err := s.driver.Record(s.compute, s.fences[1]); err != nil {
		return err
	}
	return s.waitFor(ctx, s.fences[0])
}
