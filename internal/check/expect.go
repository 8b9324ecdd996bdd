package check

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// expectation is what was sold: so many GPUs, of a model. Either may be left out.
type expectation struct {
	count int // -1 if any will do
	words []string
}

var (
	countedModel = regexp.MustCompile(`^(\d{1,3})\s*(?:[x×*]\s*(.*))?$`)
	spacedCount  = regexp.MustCompile(`^(\d{1,2})\s+`)
	modelCounted = regexp.MustCompile(`^(.*\d.*?)\s*[x×*:]\s*(\d{1,2})$`)
	nameWord     = regexp.MustCompile(`\d+ ?g(?:i?b)?\b|[a-z0-9]+`)
	memoryWord   = regexp.MustCompile(`^(\d+) ?g(?:i?b)?$`)
)

// parseExpectation reads 8xH100, "8 x H100 SXM", "8 H100", "H100 x8", H100:8, H100 and 8.
func parseExpectation(typed string) (expectation, error) {
	model, count := strings.ToLower(strings.TrimSpace(typed)), "-1"
	if parts := countedModel.FindStringSubmatch(model); parts != nil {
		count, model = parts[1], parts[2]
	} else if parts := modelCounted.FindStringSubmatch(model); parts != nil {
		count, model = parts[2], parts[1]
	} else if parts := spacedCount.FindStringSubmatch(model); parts != nil && !memoryWord.MatchString(nameWord.FindString(model)) {
		count, model = parts[1], model[len(parts[0]):]
	}
	e := expectation{words: slices.DeleteFunc(nameWord.FindAllString(model, -1), func(word string) bool {
		return slices.Contains([]string{"nvidia", "geforce", "tesla", "gpu", "gpus"}, word)
	})}
	if e.count, _ = strconv.Atoi(count); typed != "" && e.count < 0 && len(e.words) == 0 {
		return e, fmt.Errorf("--expect %q names no GPU; write a count and a model, as in 8xH100", typed)
	}
	return e, nil
}

// variants make another product of a model, so a card that has one is only what was sold if that has it too.
var variants = []string{"ti", "super", "laptop", "mig", "d"}

// fits matches whole words, so that an L40S is no L4. Spaces may be left out, as in RTX4090.
func (e expectation) fits(name string, memoryBytes float64) bool {
	words := nameWord.FindAllString(strings.ToLower(name), -1)
	matched := make([]bool, len(words))
	for _, wanted := range e.words {
		found := false
		for first := range words {
			for end := first + 1; end <= len(words) && !found; end++ {
				if found = strings.Join(words[first:end], "") == wanted; found {
					copy(matched[first:], slices.Repeat([]bool{true}, end-first))
				}
			}
		}
		// The driver's names leave out the memory of most cards, and "SXM" of the H100 and later.
		if size := memoryWord.FindStringSubmatch(wanted); size != nil && !found {
			gigabytes, _ := strconv.ParseFloat(size[1], 64)
			found = math.Abs(memoryBytes/(1<<30)/gigabytes-1) < 0.1
		}
		if strings.HasPrefix(wanted, "sxm") && !found {
			found = !slices.Contains(words, "pcie") && !slices.Contains(words, "nvl")
		}
		if !found {
			return false
		}
	}
	for i, word := range words {
		if len(e.words) > 0 && slices.Contains(variants, word) && !matched[i] {
			return false
		}
	}
	return true
}

// vGPUProfile is the end of a name such as A10-4Q: the gigabytes, and the kind of licence.
var vGPUProfile = regexp.MustCompile(`-(\d+[ABCQ])$`)

// leavesOutProfile says whether a card is a virtual GPU, of a size that is not said to have been sold.
func (e expectation) leavesOutProfile(name string) bool {
	profile := vGPUProfile.FindStringSubmatch(name)
	return profile != nil && !slices.Contains(e.words, strings.ToLower(profile[1])) && !slices.ContainsFunc(e.words, memoryWord.MatchString)
}

// expected counts all the machine's GPUs, whichever of them are checked.
func expected(typed string, all []*gpu) result.Check {
	if typed == "" {
		return skipped("no `--expect` says what was sold")
	}
	e, _ := parseExpectation(typed) // the request has been validated
	var fitting int
	var models text.Groups
	for _, g := range all {
		memory := cmp.Or(float64(g.device.MemoryBytes), number.Value(g.before.MemoryTotalBytes))
		if models.Add(cmp.Or(g.card.Name, "unreadable GPU"), strconv.Itoa(g.index)); !g.before.Lost && e.fits(g.card.Name, memory) {
			fitting++
		}
	}
	var has []string
	for _, model := range models {
		has = append(has, fmt.Sprintf("%d x %s", len(model.Members), model.Key))
	}
	if e.count < 0 {
		e.count = max(len(all), 1)
	}
	item := result.Check{
		Value: new(float64(fitting)), Expected: new(float64(e.count)), Basis: "--expect " + typed,
		Status: result.OK, Why: "It has " + cmp.Or(strings.Join(has, " and "), "no GPU") + ".",
	}
	if fitting != e.count {
		item.Status, item.Why, item.Next = result.Fail, fmt.Sprintf("%s, and was sold as %s.", strings.TrimSuffix(item.Why, "."), typed), giveItBack
	} else if len(e.words) > 0 && slices.ContainsFunc(all, func(g *gpu) bool { return e.leavesOutProfile(g.card.Name) }) {
		item.Status, item.Why = result.Warn, item.Why+" That is a virtual GPU, which may be only a share of the card."
		item.Next = "Name the memory that was sold too, as in `--expect '1xA10 24GB'`."
	}
	return item
}
