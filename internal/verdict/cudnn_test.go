package verdict

import (
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

func TestAFailedRunIsNotToldToInstallCuDNN(t *testing.T) {
	for status, want := range map[engine.Status]int{engine.Finished: 1, engine.Failed: 0} {
		if got := Findings(result.Run{Status: status, Config: engine.Config{CuDNNMissing: true}}); len(got) != want {
			t.Errorf("a %s run has %v", status, got)
		}
	}
}
