package data

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// splitWords name the splits. The training words come first, and then the test words, the best first.
var splitWords = []string{"train", "training", "val", "valid", "validation", "dev", "eval", "test", "testing"}

const trainingWords = 2

var (
	wordPattern = regexp.MustCompile(`\pL+`)
	// fillers are the words that people add to a split's name, alone or joined to it.
	fillers     = `(?:data|set|images?|imgs?|pics?|photos?|files?|samples?|split|dir|folder|seg)*`
	fillerWord  = regexp.MustCompile(`^` + fillers + `$`)
	splitInWord = regexp.MustCompile(`^` + fillers + `(` + strings.Join(splitWords, "|") + `)` + fillers + `$`)
)

// splitName is what a folder's name says. In asl_alphabet_train_set, the stem is "asl alphabet".
type splitName struct {
	name, stem string
	word       int // among splitWords
}

func parseSplit(name string) (split splitName, found bool) {
	var stem []string
	for _, word := range wordPattern.FindAllString(strings.ToLower(name), -1) {
		if match := splitInWord.FindStringSubmatch(word); match != nil && !found {
			split.word, found = slices.Index(splitWords, match[1]), true
		} else if !fillerWord.MatchString(word) {
			stem = append(stem, word)
		}
	}
	split.name, split.stem = name, strings.Join(stem, " ")
	return split, found
}

// splitFolders returns the names that may be the training split, and those that may be the test split, the best first.
// A name with a stem counts only if both splits share it, since train_station is a class.
func splitFolders(names []string) (train, test []string) {
	var all []splitName
	for _, name := range names {
		if split, found := parseSplit(name); found {
			all = append(all, split)
		}
	}
	slices.SortStableFunc(all, func(a, b splitName) int {
		return cmp.Or(len(a.stem)-len(b.stem), a.word-b.word, len(a.name)-len(b.name))
	})
	for _, split := range all {
		trains := split.word < trainingWords
		paired := slices.ContainsFunc(all, func(other splitName) bool { return other.stem == split.stem && other.word < trainingWords != trains })
		switch {
		case split.stem != "" && !paired:
		case trains:
			train = append(train, split.name)
		default:
			test = append(test, split.name)
		}
	}
	return train, test
}
