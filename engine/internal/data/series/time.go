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
	// These are matched with a name's words, in lower case and one space apart. A unit may follow a stamp's or a clock's.
	stamps    = `(date|date ?time|time ?stamp|unix ?time|datum|utc|julian|mjd)s?`
	units     = `( (s|ms|us|µs|ns|sec|min|h|elapsed|utc|gmt|local|day|date))?`
	stampName = regexp.MustCompile(`^` + stamps + units + `$|\btime ?stamp`)
	clockName = regexp.MustCompile(`(time|zeit)\b|\b(` + stamps + `|epoch|unix|elapsed|ticks?|millis|micros|nanos|tiempo)\b|` +
		`^(t|ts|days?|hours?|minutes?|sec|secs|seconds?|ms|msec|milliseconds)` + units + `$`)
	calendarName = regexp.MustCompile(`^(year|yr|yy|yyyy|month|mnth|week|day|hour|hh|minute|second|weekday|doy|(day|hour|week) ?of ?(the )?(day|week|month|year))$`)
	// readingOrTime matches a name, as it is written, that is as often a temperature, a frequency, a pulse or a least value.
	readingOrTime = regexp.MustCompile(`^(T[Ss]?[\d_ ]*|t_?\d+)$|(?i:^(hr|min|temps)$|clock)`)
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

// runOneWay says that values keep moving, up or (with the newest row first) down, and seldom turn back.
func runOneWay(values []float64) bool {
	const movesForEachRestart = 10
	up, down := 0, 0
	for i := 1; i < len(values); i++ {
		if values[i] > values[i-1] {
			up++
		} else if values[i] < values[i-1] {
			down++
		}
	}
	return max(up, down) >= min(movesForEachRestart, (len(values)+1)/2) && max(up, down) >= movesForEachRestart*min(up, down)
}

// stepsAre says that nearly all steps are within half of one size.
func stepsAre(values []float64, size float64) bool {
	return size != 0 && nearlyAll(values, func(step float64) bool { return math.Abs(step-size) < math.Abs(size)/2 })
}

// usualStep is the median of the first steps.
func usualStep(values []float64) float64 {
	var steps []float64
	for i := 1; i < min(len(values), 100); i++ {
		steps = append(steps, values[i]-values[i-1])
	}
	if slices.Sort(steps); len(steps) == 0 {
		return 0
	}
	return steps[len(steps)/2]
}

// clockReason says why a column of numbers is time or a count of rows, or returns "".
func (c *column) clockReason(hasHeader bool) string {
	name, values := wordsOf(c.header), c.withoutGrouping()
	least, most := slices.Min(values), slices.Max(values)
	runs, steady := runOneWay(c.values), stepsAre(values, usualStep(values)) || stepsAre(c.values, usualStep(c.values))
	whole := !slices.ContainsFunc(values, func(value float64) bool { return !isWhole(value) })
	// A logger writes 0 until its clock is set. Where no name says what so large a number is, it may count from any start.
	dated := !slices.ContainsFunc(c.values, func(value float64) bool {
		return value != 0 && !isDate(value) && (value < unixTimeIn1989 || hasHeader && !steady)
	})
	first, doubtful := !hasHeader && c.position == 0, readingOrTime.MatchString(c.header)
	switch {
	case counterName.MatchString(name) && (hasHeader || first) && whole && (stepsAre(values, 1) || stepsAre(values, -1)):
		return "row numbers"
	case stampName.MatchString(name), timeName.MatchString(c.header) && slices.IsSorted(c.values),
		runs && (dated || clockName.MatchString(name) && !doubtful), steady && (first || doubtful),
		calendarName.MatchString(name) && whole && least >= 0 && (most <= 366 || least > 1800 && most < 2200):
		return "dates or times, as numbers"
	}
	return ""
}

const unixTimeIn1989, unixTimeIn2049 = 6e8, 2.5e9

// isDate recognises 20240131, with or without the hour, minute and second after it, and Unix time in seconds to nanoseconds.
func isDate(value float64) bool {
	for _, unit := range []float64{1, 1e3, 1e6, 1e9} {
		if value >= unixTimeIn1989*unit && value <= unixTimeIn2049*unit {
			return true
		}
	}
	for _, unit := range []float64{1, 1e2, 1e4, 1e6} {
		if day := int(value / unit); isWhole(value) && value > 19000000*unit && value < 22000000*unit {
			return day%100 >= 1 && day%100 <= 31 && day/100%100 >= 1 && day/100%100 <= 12
		}
	}
	return false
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
