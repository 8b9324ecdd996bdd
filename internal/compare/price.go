package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// SetPrices gives runs the hourly price of their machine's name or, before that, of the id of any of their lane's repeats.
// The currency, unless empty, is that of these prices and of those that have none. Otherwise a run keeps its own, or gets the default.
func SetPrices(perHour map[string]float64, currency string, sets ...[]result.Run) error {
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
			run.SetCurrency(cmp.Or(run.Currency(), currency))
			job, _ := jobOf(run)
			for _, key := range stated(run.Name, pricedIDs[job], run.ID) {
				if price, given := perHour[key]; given {
					run.SetPrice(price)
					run.SetCurrency(cmp.Or(currency, run.Currency(), result.DefaultCurrency))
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

// Currencies lists those that the lanes' costs name, once each. Costs in several cannot be held against one another.
func (c Comparison) Currencies() []string {
	var signs []string
	for _, run := range c.Runs() {
		if sign := run.Currency(); sign != "" && !slices.Contains(signs, sign) {
			signs = append(signs, sign)
		}
	}
	return signs
}

// Cost spells an amount in the lane's currency.
func (l Lane) Cost(amount float64) string { return text.Cost(amount, l.First().Currency()) }
