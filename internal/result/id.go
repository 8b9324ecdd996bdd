package result

import (
	"fmt"
	"hash/crc32"
	"os"
	"sync/atomic"
	"time"
)

// An id's ending counts on from a start that sets processes apart. Were each
// drawn at random, two runs in one second could get the same, and the later
// would replace the other in history.
var (
	firstEnding = func() uint32 {
		host, _ := os.Hostname()
		return crc32.ChecksumIEEE([]byte(host)) + idsPerProcess*uint32(os.Getpid())
	}()
	idsMade atomic.Uint32
)

// idsPerProcess is odd, so that no two of 65,536 process ids share a start.
const idsPerProcess = 61

// NewID returns an id that sorts by time: 20261225-113000-4f2a.
func NewID(started time.Time) string { return ReserveIDs(1).At(started) }

// IDEnding is the part of an id that tells apart the runs of one second.
type IDEnding uint16

// ReserveIDs returns the first of so many endings in a row, for runs that are yet to start.
func ReserveIDs(count int) IDEnding {
	return IDEnding(firstEnding + idsMade.Add(uint32(count)) - uint32(count) + 1)
}

// At returns the id of a run with this ending.
func (e IDEnding) At(started time.Time) string {
	return fmt.Sprintf("%s-%04x", started.UTC().Format("20060102-150405"), uint16(e))
}
