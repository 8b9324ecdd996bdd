package series

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

const (
	maxClasses   = 1000
	maxSpellings = 4 * maxClasses
	// Past fewClasses, labels must be whole numbers or text, and have rowsPerClass on average.
	fewClasses   = 20
	rowsPerClass = 10
	// Among numeric labels, a word in a smaller share of the rows is a fault, not a class.
	rareWordShare = 0.01
)

// labelChoice says which column holds the classes, if any.
type labelChoice struct {
	name string
	// position is where the training file has it, from 1. It serves for a test file without a header.
	position int
}

// find returns the label column's position, or -1 if none was chosen.
func (l labelChoice) find(columns []*column, hasHeader bool) (int, error) {
	if l.name == "" {
		return -1, nil
	}
	var names []string
	var found []int
	for _, c := range columns {
		names = append(names, c.name())
		if fold(c.header) == fold(l.name) {
			found = append(found, c.position)
		}
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(fold(l.name), "column "))
	if !hasHeader {
		number = cmp.Or(l.position, number)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("columns %d and %d are both named %s: give --label-column a number", found[0]+1, found[1]+1, quote(l.name))
	case number >= 1 && number <= len(columns):
		return number - 1, nil
	}
	return 0, fmt.Errorf("there is no column %s: give --label-column a number from 1 to %d or one of %s", quote(l.name), len(columns), list(names))
}

// class is a label, or while a file is read one spelling of a label.
type class struct {
	first   place // its text is the commonest spelling
	key     string
	value   float64
	numeric bool
	rows    int
}

func newClass(first place) class {
	if n, ok := parseNumber(first.text); ok {
		return class{first: first, key: strconv.FormatFloat(n.value, 'f', -1, 64), value: n.value, numeric: true}
	}
	key := norm.NFKC.String(first.text)
	if utf8.RuneCountInString(key) > 1 { // a and A may well be two classes
		key = strings.TrimSuffix(fold(key), ".")
	}
	return class{first: first, key: key}
}

// labels is the class of each row.
type labels struct {
	column    string
	classes   []class
	rows      []int32          // each row's index in classes
	spellings map[string]int32 // each spelling's index in classes
}

func (l *labels) names() []string {
	names := make([]string, len(l.classes))
	for i, c := range l.classes {
		if names[i] = printable(c.first.text); c.numeric {
			names[i] = c.key
		}
	}
	return names
}

func (l *labels) add(line int, cell string) error {
	index, known := l.spellings[cell]
	if !known {
		if len(l.classes) == maxSpellings {
			return l.tooMany("over " + strconv.Itoa(maxSpellings))
		}
		index, cell = int32(len(l.classes)), strings.Clone(cell)
		l.spellings[cell] = index
		l.classes = append(l.classes, newClass(place{line, cell}))
	}
	l.classes[index].rows++
	l.rows = append(l.rows, index)
	return nil
}

// isStartOfOne says that a cell is no label so far, but that one starts with it.
func (l *labels) isStartOfOne(cell string) bool {
	_, known := l.spellings[cell]
	return !known && slices.ContainsFunc(l.classes, func(c class) bool { return strings.HasPrefix(c.first.text, cell) })
}

func (l *labels) tooMany(count string) error {
	return fmt.Errorf("%s has %s different values, so it holds measurements or names, not classes "+
		"(the limit is %d, or %d if they have fractions or under %d rows each): choose another --label-column",
		l.column, count, maxClasses, fewClasses, rowsPerClass)
}

// settle merges the spellings of each class, checks the classes and sorts them: numbers by value, then text
// as a dictionary would, with digits in it read as numbers.
func (l *labels) settle(source *column) error {
	spellings := l.classes
	l.classes = slices.Clone(spellings)
	slices.SortStableFunc(l.classes, func(a, b class) int { return cmp.Or(strings.Compare(a.key, b.key), b.rows-a.rows) })
	l.classes = slices.CompactFunc(l.classes, func(a, b class) bool { return a.key == b.key })
	if err := l.checkSpellings(spellings, source); err != nil {
		return err
	}
	count := len(l.classes)
	fractions := slices.ContainsFunc(l.classes, func(c class) bool { return !isWhole(c.value) })
	switch {
	case count == 0:
		return errors.New("it has no whole row of data: export it again")
	case count == 1:
		return fmt.Errorf("%s is %s in every row, and one class leaves nothing to learn: choose another --label-column",
			l.column, quote(l.classes[0].first.text))
	case count > maxClasses, count > fewClasses && (fractions || count*rowsPerClass > len(l.rows)):
		return l.tooMany(strconv.Itoa(count))
	}
	natural := collate.New(language.Und, collate.Numeric)
	slices.SortStableFunc(l.classes, func(a, b class) int {
		switch {
		case a.numeric && b.numeric:
			return cmp.Compare(a.value, b.value)
		case a.numeric:
			return -1
		case b.numeric:
			return 1
		}
		return natural.CompareString(a.key, b.key)
	})
	indices := map[string]int32{}
	for i, c := range l.classes {
		indices[c.key] = int32(i)
	}
	for row, spelling := range l.rows {
		l.rows[row] = indices[spellings[spelling].key]
	}
	return nil
}

// checkSpellings reports the first label that is a gap, or a stray word among numbers.
func (l *labels) checkSpellings(spellings []class, source *column) error {
	numbers := 0
	for _, c := range spellings {
		if c.numeric {
			numbers += c.rows
		}
	}
	for _, c := range spellings {
		text := c.first.text
		stray := 2*numbers > len(l.rows) && float64(c.rows) < rareWordShare*float64(len(l.rows))
		unquoted := newClass(place{text: strings.ReplaceAll(text, `"`, "")}).key
		switch {
		case unquoted != c.key && slices.ContainsFunc(l.classes, func(other class) bool { return other.key == unquoted }):
			return fmt.Errorf("%s: %s has a stray quote: remove it", source.at(c.first.line), quote(text))
		case text == "":
			return fmt.Errorf("%s: the label is empty: write the class, or delete the line", source.at(c.first.line))
		case !c.numeric && (missing.MatchString(text) || numbers > 0 && isGap(text) || stray):
			return fmt.Errorf("%s: %s is not a class like the others: write the class, or delete the line", source.at(c.first.line), quote(text))
		}
	}
	return nil
}
