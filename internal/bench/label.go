package bench

import (
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
)

// label is for a task that makes so many runs on one of the hosts.
func (o Options) label(host int, group, lane string, runs int) runner.Label {
	h := o.Hosts[host]
	return runner.Label{
		Name: h.Name, Group: group, Lane: lane, IDEnding: result.ReserveIDs(runs),
		PricePerHour: h.PricePerHour, Currency: h.Currency, JobSize: o.JobSize,
	}
}

func price(run *result.Run, label runner.Label) {
	if label.PricePerHour != nil {
		run.SetPrice(*label.PricePerHour)
		run.SetCurrency(label.Currency)
	}
}
