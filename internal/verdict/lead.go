package verdict

import (
	"fmt"

	"gpubench-tui/internal/result"
)

// limits has the findings that name what holds a run back. Several may have their evidence at once.
type limits struct {
	starved, input, tenant, throttled *result.Finding
	// device rests on the device's own timings or readings, which each of the others distorts.
	device *result.Finding
}

// ranked puts causes before their effects, and leaves out what the others explain away.
// The first is the verdict. The advice of the rest yields to its advice.
func (l limits) ranked() []result.Finding {
	// A GPU with a slowed clock can still lack work, but it is not at its limit.
	lacksWork := l.device != nil && (l.device.Kind == kindLaunchBound || l.device.Kind == kindCommunicationBound)
	if l.starved != nil || l.input != nil || l.tenant != nil || l.throttled != nil && !lacksWork {
		l.device = nil
	}
	found := list(l.starved, l.input, l.tenant, l.throttled, l.device)
	for i := 1; i < len(found); i++ {
		found[i].Next = fmt.Sprintf("Deal with `%s` first. %s", found[0].Kind, found[i].Next)
	}
	return found
}

// leadsWith says whether the verdict is of a kind.
func leadsWith(found []result.Finding, kind string) bool {
	return len(found) > 0 && found[0].Kind == kind
}

// Gainful says whether a finding names something to mend, and not just that the device is at its limit or that nothing stands out.
func Gainful(finding result.Finding) bool {
	return finding.Next != "" && finding.Kind != kindComputeBound && finding.Kind != kindInconclusive
}

// inconclusive stands in for a verdict, and says why there is none.
func inconclusive(why, next string) *result.Finding {
	return &result.Finding{Kind: kindInconclusive, Why: "No one limit stands out: " + why + ".", Next: next}
}
