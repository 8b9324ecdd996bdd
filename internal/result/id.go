package result

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// An id's ending counts on from a random start. Were each one drawn afresh, two
// quick runs could get the same, and the later would replace the other in history.
var (
	firstEnding = rand.Uint32()
	idsMade     atomic.Uint32
)

// NewID returns an id that sorts by time: 20261225-113000-4f2a.
func NewID(started time.Time) string {
	return fmt.Sprintf("%s-%04x", started.UTC().Format("20060102-150405"), uint16(firstEnding+idsMade.Add(1)))
}
