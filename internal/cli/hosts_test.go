package cli

import (
	"fmt"
	"strings"
	"testing"

	"gpubench-tui/internal/number"
)

// Planning connects to nothing.
func TestHostsAreNamedAndPriced(t *testing.T) {
	for flags, want := range map[string]string{
		"--host|ssh -p 1 me@vm|--price|me@vm=2":                                  "me@vm $2",
		"--host|ssh -p 1 me@vm,ssh -p 2 me@vm,other|--price|me@vm:2=3":           "me@vm:1 $NaN, me@vm:2 $3, other $NaN",
		"--host|a=ssh -p 1 vm|--host|b=ssh -p 2 vm|--price|b=3,a=1|--currency|€": "a €1, b €3",
		"--host|a=b,b=a|--price|a=1":                                             "a $1, b $NaN",
		"--host|desk=local,vm|--price|local=1":                                   "desk $1, vm $NaN",
		"--host|ssh -p 1 vm,ssh -p 2 vm|--price|vm=3":                            "name one of: vm:1, vm:2",
		"--host|a=ssh -p 1 vm,b=ssh vm -p1":                                      "lists vm:1 twice",
		"--host|a=one,a=two":                                                     "both called a",
		"--price|1|--currency|3":                                                 "not a currency",
	} {
		_, options, err := parseRun(strings.Split(flags, "|"))
		var hosts []string
		for _, h := range options.Hosts {
			hosts = append(hosts, fmt.Sprintf("%s %s%g", h.Name, h.Currency, number.Value(h.PricePerHour)))
		}
		if got := strings.Join(hosts, ", "); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %s (%v), want %s", flags, got, err, want)
		}
	}
}
