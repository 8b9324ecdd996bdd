package compare

import (
	"fmt"
	"maps"
	"slices"

	"gpubench-tui/internal/result"
)

// SetPrices gives runs the hourly price of their machine's name or, before that, of the id of any of their lane's repeats.
func SetPrices(perHour map[string]float64, sets ...[]result.Run) error {
	used, names := map[string]bool{}, map[string]bool{}
	for _, runs := range sets {
		pricedIDs := map[job]string{}
		for i := range runs {
			_, given := perHour[runs[i].ID]
			if job, repeatable := jobOf(&runs[i]); given && repeatable {
				pricedIDs[job] = runs[i].ID
			}
		}
		for i := range runs {
			run := &runs[i]
			names[run.Name] = true
			job, _ := jobOf(run)
			for _, key := range stated(run.Name, pricedIDs[job], run.ID) {
				if price, given := perHour[key]; given {
					run.SetPrice(price)
					used[key] = true
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(perHour)) {
		if !used[key] {
			return fmt.Errorf("no run has the name or id %q; the names are: %s", key, some(slices.Sorted(maps.Keys(names))))
		}
	}
	return nil
}
