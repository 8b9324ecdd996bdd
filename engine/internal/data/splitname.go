package data

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// splitWords name the splits. The training words come first, and then the test words, the best first.
var splitWords = []string{"train", "training", "val", "valid", "validation", "test", "testing", "dev", "eval"}

const trainingWords = 2

var (
	wordPattern = regexp.MustCompile(`\pL+`)
	wordStart   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	// fillers are the words that people add to a split's name, alone or joined to it.
	fillers     = `(?:data|set|images?|imgs?|pics?|photos?|files?|samples?|split|dir|folder|seg)*`
	fillerWord  = regexp.MustCompile(`^` + fillers + `$`)
	splitInWord = regexp.MustCompile(`^` + fillers + `(` + strings.Join(splitWords, "|") + `)` + fillers + `$`)
)

// splitName is what a folder's name says. In asl_alphabet_train_set, the stem is "asl alphabet".
type splitName struct {
	name, stem string
	word       int // among splitWords
	rank       int // the lowest is the best
}

func parseSplit(name string) (split splitName, found bool) {
	var stem []string
	for _, word := range wordPattern.FindAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), -1) {
		if match := splitInWord.FindStringSubmatch(word); match != nil && !found {
			split.word, found = slices.Index(splitWords, match[1]), true
		} else if !fillerWord.MatchString(word) {
			stem = append(stem, word)
		}
	}
	split.name, split.stem = name, strings.Join(stem, " ")
	if split.rank = split.word; !strings.EqualFold(name, splitWords[split.word]) {
		split.rank += len(splitWords)
	}
	return split, found
}

// splitFolders returns the names that may be the training split, and those that may be the test split, the best first.
// Since train_station is a class, a name with a stem counts only if the other split shares it, or for training has none.
func splitFolders(names []string) (train, test []string) {
	type side struct {
		stem   string
		trains bool
	}
	var all []splitName
	present := map[side]bool{}
	for _, name := range names {
		if split, found := parseSplit(name); found {
			all, present[side{split.stem, split.word < trainingWords}] = append(all, split), true
		}
	}
	slices.SortStableFunc(all, func(a, b splitName) int {
		return cmp.Or(len(a.stem)-len(b.stem), a.rank-b.rank, len(a.name)-len(b.name))
	})
	for _, split := range all {
		trains := split.word < trainingWords
		switch paired := present[side{split.stem, !trains}] || trains && present[side{"", false}]; {
		case split.stem != "" && !paired:
		case trains:
			train = append(train, split.name)
		default:
			test = append(test, split.name)
		}
	}
	return train, test
}
