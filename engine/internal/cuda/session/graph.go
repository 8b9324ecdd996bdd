package session

import (
	"cmp"

	"gpubench-tui/engine/internal/cuda/kernels"
)

// usesGraph holds once a pass has been timed. By then the driver and the libraries have loaded all that it needs.
//
// If the driver fails at a graph, nothing has run, and the session makes direct
// launches from then on. A fault that is not the graph's own shows again there.
func (s *Session) usesGraph(p *compiledPass) bool {
	return s.graphProblem == "" && p.took > 0 && p.took <= longPass
}

// splitUpdate returns a pass's update either as a part of its graph or, on a replica, as what follows it.
func (s *Session) splitUpdate(p *compiledPass) (inside, after []kernels.Launch) {
	if s.isReplica {
		return nil, p.Update
	}
	return p.Update, nil
}

// capture makes a pass's graph, if it is to have one.
func (s *Session) capture(p *compiledPass) {
	if p.graph != nil || !s.usesGraph(p) {
		return
	}
	if s.graphs == nil {
		s.graphProblem = "the cu binding has no graphs; build without `-tags cu`"
		return
	}
	update, _ := s.splitUpdate(p)
	var err error
	if p.graph, err = s.graphs.Capture(s.compute, func() error { return s.launch(p.gather, p.Body, update) }); err != nil {
		s.graphProblem = err.Error()
	}
}

// replay queues the graph that capture has made, and says whether it did.
func (s *Session) replay(p *compiledPass) bool {
	if !s.usesGraph(p) {
		return false
	}
	err := s.graphs.Replay(s.compute, p.graph)
	if err != nil {
		s.graphProblem = err.Error()
	}
	return err == nil
}

func (s *Session) freeGraphs() (err error) {
	for _, p := range s.passes {
		if p.graph != nil {
			err = cmp.Or(err, s.graphs.FreeGraph(p.graph))
			p.graph = nil
		}
	}
	return err
}
