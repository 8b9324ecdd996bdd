package driver

import (
	"errors"
	"testing"

	"gpubench-tui/internal/test/emulator"
)

func (r *rig) graphs(t *testing.T) Graphs {
	graphs, ok := r.Driver.(Graphs)
	if !ok {
		t.Skip("this binding cannot capture")
	}
	return graphs
}

func TestEmulatorFreezesAGraphAtCapture(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	count, r := emulator.Count(t), newRig()
	graphs, order := r.graphs(t), r.prepare("planted_order", 3, planted{})
	order.Threads = 1
	succeed(r.Zero(r.stream, r.device, 4))
	graph := must(graphs.Capture(r.stream, func() error { return r.Launch(r.stream, order) }))
	clear(order.Args)
	succeed(errors.Join(graphs.Replay(r.stream, graph), graphs.Replay(r.stream, graph), graphs.FreeGraph(graph),
		r.Download(r.stream, r.host, r.device), r.Synchronize(r.stream)))
	if r.host[0] != 6 {
		t.Errorf("%v blocks ran, want those of two replays", r.host[0])
	}
	if got, want := count(), (emulator.Counts{GraphLaunches: 2, GraphKernels: 2, Waits: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	wantStatus(t, "a freed graph", graphs.Replay(r.stream, graph), 1)
}

func TestEmulatorRefusesWaitsAndAllocationsInACapture(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	graphs, event := r.graphs(t), must(r.NewEvent(false))
	for what, call := range map[string]func() error{
		"a wait":  func() error { return r.Synchronize(r.stream) },
		"a query": func() error { _, err := r.Reached(event); return err },
		"memory":  func() error { _, err := r.Alloc(4); return err },
	} {
		_, err := graphs.Capture(r.stream, func() error {
			wantStatus(t, what, call(), 900)
			return nil
		})
		wantStatus(t, "the capture after "+what, err, 901)
		succeed(r.Synchronize(r.stream))
	}
}

func TestEmulatorLetsAStreamRunAheadUnlessAnEventHoldsIt(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newRig()
	other, filled, read, ones := must(r.NewStream()), must(r.NewEvent(false)), must(r.NewEvent(false)), must(r.AllocPinned(1))
	ones[0] = 1
	for _, held := range []bool{true, false} {
		succeed(errors.Join(r.Upload(other, r.device, ones), r.Record(other, filled),
			r.Await(r.stream, filled), r.Download(r.stream, r.host, r.device), r.Record(r.stream, read)))
		if held {
			succeed(r.Await(other, read))
		}
		succeed(errors.Join(r.Zero(other, r.device, 4), r.Synchronize(r.stream), r.Synchronize(other)))
		if (r.host[0] == 1) != held {
			t.Errorf("with held %v, the reader got %v", held, r.host[0])
		}
	}
}
