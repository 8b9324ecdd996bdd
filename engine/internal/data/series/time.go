package series

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// Time is never an input, nor is a count of rows: classes come in runs, so either would give them away.

var (
	// timeName starts the name of a column of dates.
	timeName = regexp.MustCompile(`(?i)^(date|day|time|datetime|timestamp|datum|zeit|unix.?time)($|[^\pL\d])`)
	// These are matched with a name's words, in lower case and one space apart. A unit may follow a clock's.
	stampName = regexp.MustCompile(`\b(date|date ?time|time ?stamp|unix ?time|datum|utc|julian|mjd)\b`)
	clockName = regexp.MustCompile(`(time|zeit)\b|\b(epoch|unix|elapsed|clock|ticks?|millis|micros|nanos|tiempo|temps)\b|` +
		`^(t|ts|days?|hours?|minutes?|sec|secs|seconds?|ms|msec|milliseconds)( (s|ms|us|µs|ns|sec|min|h|elapsed))?$`)
	calendarName = regexp.MustCompile(`^(year|yr|month|mnth|week|day|hour|minute|second|weekday|doy|(day|hour|week) of (the )?(day|week|month|year))$`)
	// counterName matches what pandas, R, loggers and their users call row numbers.
	counterName = regexp.MustCompile(`^(|unnamed|x|index|idx|id|n|no|nr|num|number|count|counter|` +
		`(row|rec|record|sample|scan|seq|sequence|frame|packet|line|entry|step)s? ?(names?|number|num|no|nr|id|index|idx|count|counter)?)$`)

	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	letters   = regexp.MustCompile(`\pL+`)
)

func wordsOf(name string) string {
	return strings.Join(letters.FindAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), -1), " ")
}

// nearlyAll says that a test holds for the steps from each value to the next, but for a few, as where logs are joined.
func nearlyAll(values []float64, test func(step float64) bool) bool {
	others := 0
	for i := 1; i < len(values); i++ {
		if !test(values[i] - values[i-1]) {
			others++
		}
	}
	return len(values) > 1 && others <= max(len(values)/50, min(len(values)/20, 1))
}

// clockReason says why a column of numbers is time or a count of rows, or returns "".
func (c *column) clockReason(hasHeader bool) string {
	const dates = "dates or times, as numbers"
	name, values := wordsOf(c.header), c.withoutGrouping()
	least, most := slices.Min(values), slices.Max(values)
	// A file may have its newest row first.
	runs := least < most && (nearlyAll(c.values, func(step float64) bool { return step >= 0 }) || nearlyAll(c.values, func(step float64) bool { return step <= 0 }))
	even := func(by float64) bool {
		return by != 0 && nearlyAll(values, func(step float64) bool { return math.Abs(step-by) <= math.Abs(by)/20 })
	}
	whole := !slices.ContainsFunc(values, func(value float64) bool { return !isWhole(value) })
	first := !hasHeader && c.position == 0
	switch {
	case counterName.MatchString(name) && (hasHeader || first) && whole && (even(1) || even(-1)):
		return "row numbers"
	case stampName.MatchString(name), timeName.MatchString(c.header) && slices.IsSorted(c.values),
		runs && clockName.MatchString(name), runs && isDate(least) && isDate(most),
		calendarName.MatchString(name) && whole && least >= 0 && (most <= 366 || least > 1800 && most < 2200),
		first && len(values) > 2 && even(values[2]-values[1]):
		return dates
	}
	return ""
}

// isDate recognises 20240131, and Unix time in seconds or any smaller unit, as which 202401311200 passes too.
func isDate(value float64) bool {
	const unixTimeIn1989 = 6e8
	if day := int(value); isWhole(value) && value > 19000000 && value < 22000000 {
		return day%100 >= 1 && day%100 <= 31 && day/100%100 >= 1 && day/100%100 <= 12
	}
	return value >= unixTimeIn1989
}

// withoutGrouping returns the values as a count of rows would have them, which has no decimals.
func (c *column) withoutGrouping() []float64 {
	if c.written[point].line+c.written[comma].line > 0 {
		return c.values
	}
	counter := column{values: slices.Clone(c.values), doubtful: c.doubtful}
	counter.readAsThousands(point)
	counter.readAsThousands(comma)
	return counter.values
}
