package progress

import (
	"sync"
	"time"
)

// backlogBytes bounds the memory of unread output, and so the work of reading it too.
// A read costs its bytes and chunkCost.
const (
	backlogBytes = 1 << 20
	chunkCost    = 64
)

// A chunk is what one read of a stream returned.
type chunk struct {
	stream  int
	seconds float64
	bytes   int
}

// backlog holds output until it is read, so that a script never waits for that. When it is full, its older half goes.
type backlog struct {
	chunks  []chunk
	output  []byte
	skipped bool
}

func (b *backlog) add(stream int, seconds float64, output []byte) {
	if len(output) > backlogBytes/2 {
		*b, output = backlog{b.chunks[:0], b.output[:0], true}, output[len(output)-backlogBytes/2:]
	}
	if size := len(b.output) + chunkCost*len(b.chunks); size+len(output) > backlogBytes {
		var chunks, bytes int
		for ; size > backlogBytes/2; chunks++ {
			bytes, size = bytes+b.chunks[chunks].bytes, size-b.chunks[chunks].bytes-chunkCost
		}
		*b = backlog{append(b.chunks[:0], b.chunks[chunks:]...), append(b.output[:0], b.output[bytes:]...), true}
	}
	b.chunks, b.output = append(b.chunks, chunk{stream, seconds, len(output)}), append(b.output, output...)
}

// inbox is a backlog that any goroutine may add to.
type inbox struct {
	mutex   sync.Mutex
	backlog backlog
}

func (i *inbox) add(stream int, seconds float64, output []byte) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.backlog.add(stream, seconds, output)
}

// swap returns the backlog, and goes on in the memory of one that has been read.
func (i *inbox) swap(read backlog) backlog {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	full := i.backlog
	i.backlog = backlog{chunks: read.chunks[:0], output: read.output[:0]}
	return full
}

// tap stamps a stream's output with the time of its arrival.
type tap struct {
	inbox  *inbox
	stream int
	began  time.Time
}

func (t tap) Write(output []byte) (int, error) {
	t.inbox.add(t.stream, time.Since(t.began).Seconds(), output)
	return len(output), nil
}
