package remote

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gpubench-tui/internal/result"
)

const (
	maxQueued = 1 << 16
	// maxKeptBytes bounds what one side keeps for the other. A job on eight GPUs reports a few megabytes a minute.
	maxKeptBytes = 256 << 20
)

// outbox numbers one side's lines, and keeps each until the other side has heard it, so that
// a new connection can go on where the last was cut. It never holds up whoever posts a line.
type outbox struct {
	queue chan line
	// closing asks for no more than what is queued to be written, and sealed says that all of that is kept.
	closing, sealed chan struct{}
	began           time.Time
	keptBytes       atomic.Int64
	// heard is the number of the last line from the other side.
	heard atomic.Int64

	mutex    sync.Mutex
	kept     []*entry
	numbered int64
	// outdated is the entry that a script's next record replaces. A run's first stays, since its id comes from that.
	outdated *entry
	watching bool
	// grown is closed, and replaced, when there is a new entry.
	grown chan struct{}
}

type entry struct {
	number int64
	text   []byte
	// ends is the run that the line's report ends, if it is being recorded.
	ends *result.Run
}

// newOutbox takes a function that sees each line in order, and returns the run that it ends, if any.
func newOutbox(record func(line) *result.Run) *outbox {
	o := &outbox{queue: make(chan line, maxQueued), closing: make(chan struct{}), sealed: make(chan struct{}), began: time.Now(), grown: make(chan struct{})}
	go func() {
		defer close(o.sealed)
		for {
			select {
			case next := <-o.queue:
				o.keep(next, record(next))
			case <-o.closing:
				if len(o.queue) == 0 {
					return
				}
			}
		}
	}()
	return o
}

func noRuns(line) *result.Run { return nil }

// post returns false if the other side is too far behind. A last word is taken even then.
func (o *outbox) post(l line) bool {
	if isLast := l.Quit || l.Report != nil && l.Report.Lost != ""; o.keptBytes.Load() > maxKeptBytes && !isLast {
		return false
	}
	l.Posted = time.Since(o.began)
	select {
	case o.queue <- l:
		return true
	default:
		return false
	}
}

func (o *outbox) keep(l line, ends *result.Run) {
	o.numbered++
	l.Number = o.numbered
	e := &entry{l.Number, l.encode(), ends}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if l.Report != nil && l.Report.Watched != nil {
		if o.outdated != nil {
			o.drop(o.outdated)
		}
		if o.outdated = e; l.Report.Watched.Ended || !o.watching {
			o.outdated = nil
		}
		o.watching = !l.Report.Watched.Ended
	}
	o.kept = append(o.kept, e)
	o.keptBytes.Add(int64(len(e.text)))
	close(o.grown)
	o.grown = make(chan struct{})
}

func (o *outbox) drop(e *entry) {
	o.keptBytes.Add(-int64(len(e.text)))
	e.text, e.ends = nil, nil
}

// hear takes in a line of the other side's, and says whether it is new. One goroutine at a time may call it.
func (o *outbox) hear(l line) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for ; len(o.kept) > 0 && o.kept[0].number <= l.Heard; o.kept = o.kept[1:] {
		o.drop(o.kept[0])
	}
	if l.Number <= o.heard.Load() {
		return l.Number == 0
	}
	o.heard.Store(l.Number)
	return true
}

// unheardRuns returns those whose ends the other side has not heard. It waits for the outbox to be sealed.
func (o *outbox) unheardRuns() (runs []result.Run) {
	<-o.sealed
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, e := range o.kept {
		if e.ends != nil {
			runs = append(runs, *e.ends)
		}
	}
	return runs
}

// after returns the first entry past a number or, if there is none, a channel that is closed when there may be.
func (o *outbox) after(number int64) (entry, <-chan struct{}) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	i, _ := slices.BinarySearchFunc(o.kept, number+1, func(e *entry, number int64) int { return int(e.number - number) })
	if i == len(o.kept) {
		return entry{}, o.grown
	}
	return *o.kept[i], nil
}

// carry writes a heartbeat, at once and every second, and all that has not been heard. It returns
// when a write fails, the context ends, or the outbox is sealed and everything has been written.
func (o *outbox) carry(ctx context.Context, to io.Writer) error {
	beats := time.NewTicker(beatEvery)
	defer beats.Stop()
	beat := func() []byte { return line{Heard: o.heard.Load()}.encode() }
	var written int64
	for text, sealed := beat(), false; ctx.Err() == nil; {
		if len(text) > 0 {
			if _, err := to.Write(text); err != nil {
				return err
			}
		}
		next, grown := o.after(written)
		switch text = nil; {
		case grown == nil:
			text, written = next.text, next.number
			select {
			case <-beats.C:
				text = append(beat(), text...)
			default:
			}
		case sealed:
			return nil
		default:
			select {
			case <-grown:
			case <-beats.C:
				text = beat()
			case <-o.sealed:
				sealed = true
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}
