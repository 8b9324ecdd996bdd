package progress

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

const tqdmNumber = `[\d.]+[kMGT]?`

var (
	// Epoch 1:  40%|████      | 12/30 [00:01<00:01, 14.1it/s, loss=0.52], or with no total 12it [00:01, 14.1it/s].
	tqdmBar  = regexp.MustCompile(`^(.*?)(\d+%(?:\|[^|]*\|)? *)?(` + tqdmNumber + `)(?:/(` + tqdmNumber + `|\?)| ?[A-Za-z]+) \[(\d+:\d\d.*)$`)
	tqdmRate = regexp.MustCompile(`^[\d:]+(?:<[^,]*)?, *(` + tqdmNumber + `|\?) ?(?:([A-Za-z]+)/s|s/ ?([A-Za-z]+)([,\]]))`)
	// barFigures finds where a bar's name gives way to figures.
	barFigures = regexp.MustCompile(`loss|\d\.\d`)
	firstWord  = regexp.MustCompile(`[a-z]+`)
)

func (p *parser) tqdm(line string) (u update, rest string, found bool) {
	hasRate := strings.Contains(line, " [") && (strings.Contains(line, "/s") || strings.Contains(line, "s/"))
	if !hasRate && !strings.Contains(line, "%|") {
		return u, "", false
	}
	bar := tqdmBar.FindStringSubmatch(line)
	if bar == nil { // a narrow terminal may have cut it short, in the middle of a number
		return update{cut: true}, "", strings.Contains(line, "%|")
	}
	description, drawn, tail := bar[1], bar[2] != "", bar[5]
	rate := tqdmRate.FindStringSubmatch(tail)
	if rate == nil && !drawn {
		return u, "", false
	}
	var postfix, unit string
	var stepSeconds float64
	if rate != nil {
		postfix, rest = closeBar(tail[len(rate[0])-len(rate[4]):])
		if unit, stepSeconds = rate[2]+rate[3], scaled(rate[1]); rate[2] != "" && stepSeconds > 0 {
			stepSeconds = 1 / stepSeconds
		}
	}
	u = p.bar(formTqdm, description, postfix, scaled(bar[3]), scaled(bar[4]))
	if u.stepSeconds, u.cut = stepSeconds, !strings.Contains(tail, "]"); u.counts == steps {
		u.counts = countedBy(unit)
	}
	if perhapsBytes := rate == nil && strings.ContainsAny(bar[4], "kMGT"); (u.counts == other || perhapsBytes) && !u.training {
		return update{pause: true}, rest, true
	}
	return u, rest, true
}

// closeBar splits text at the bracket that ends a bar. Where a narrow terminal cut that off, the last figure may be cut too.
func closeBar(text string) (postfix, rest string) {
	depth := 0
	for i, r := range text {
		switch r {
		case '[':
			depth++
		case ']':
			if depth--; depth < 0 {
				return text[:i], text[i+1:]
			}
		}
	}
	return text[:max(strings.LastIndexByte(text, ','), 0)], ""
}

// bar judges one by its name.
func (p *parser) bar(form, description, figures string, count, total float64) update {
	name := strings.ToLower(description)
	if at := barFigures.FindStringIndex(name); at != nil {
		name = name[:at[0]]
	}
	if hasPart(name, isEvaluation) || hasPart(name, isChore) && !isTraining(firstWord.FindString(name)) {
		return update{pause: true}
	}
	u := p.figures(form, description+", "+figures)
	u.bar, u.count, u.total, u.training = true, count, total, u.training || hasPart(name, isTraining)
	if u.counter = "bar " + firstWord.FindString(name); !strings.Contains(name, "epoch") || math.IsNaN(u.epoch) {
		u.counter += fmt.Sprint(" of ", total)
	}
	if strings.Contains(name, "epoch") && math.IsNaN(u.epoch) {
		u.counts = epochs
	}
	return u
}

// scaled reads a number with tqdm's k, M, G or T. It is 0 for anything else.
func scaled(digits string) float64 {
	for i, prefix := range []string{"k", "M", "G", "T"} {
		if number, found := strings.CutSuffix(digits, prefix); found {
			digits = number + "e" + strconv.Itoa(3*(i+1))
		}
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || value > largestCount {
		return 0
	}
	return value
}

var (
	// Epoch 1/9 ━━━━╸━━━━━ 12/30 0:00:01 • 0:00:01 14.10it/s v_num: 0.000 train_loss: 0.520
	lightningBar = regexp.MustCompile(`^(\S.*?) [━╸╺ ]*(\d+)/(\d+|--) +(\d+:\d\d:\d\d.*)$`)
	richClocks   = regexp.MustCompile(`[-\d]+:[-\d]{2}:[-\d]{2}|•|([\d.]+)it/s`)
)

type richBar struct {
	description, figures string
	count, total         float64
}

// rich reads Lightning's Rich bar, which wraps its last columns onto indented lines.
func (p *parser) rich(line string) (u update, found bool) {
	const indent = "                "
	if p.wrapped != nil && strings.HasPrefix(line, indent) && len(p.wrapped.figures) < longestLine {
		p.wrapped.figures += line
	} else if p.wrapped = nil; !strings.Contains(line, "•") || !strings.Contains(line, "it/s") {
		return u, false
	} else if bar := lightningBar.FindStringSubmatch(line); bar != nil {
		p.wrapped = &richBar{bar[1], bar[4], scaled(bar[2]), scaled(bar[3])}
	} else {
		return u, false
	}
	bar := p.wrapped
	u = p.bar(formLightning, bar.description, richClocks.ReplaceAllString(bar.figures, ""), bar.count, bar.total)
	for _, clock := range richClocks.FindAllStringSubmatch(bar.figures, -1) {
		if rate := scaled(clock[1]); rate > 0 {
			u.stepSeconds = 1 / rate
		}
	}
	return u, true
}

var (
	kerasHeading = regexp.MustCompile(`^Epoch (\d+)/\d+$`)
	// 12/30 ━━━━━━━━ 1s 70ms/step - loss: 0.5200, with [==>...] in Keras 2, and with no bar where verbose is 2.
	kerasBar  = regexp.MustCompile(`^(\d+)/(\d+|Unknown) (?:━|\[[=>.]|(?:- )?\d+s )`)
	kerasTime = regexp.MustCompile(`(\d+)(s|ms|us)/step`)
)

// kerasEpoch is the epoch of a fit that is under way. Only the heading tells its bar from those of evaluate and predict.
type kerasEpoch struct {
	open                 bool
	number, count, total float64
}

func (p *parser) kerasLine(line string) (u update, found bool) {
	if strings.HasPrefix(line, "Epoch ") {
		if heading := kerasHeading.FindStringSubmatch(line); heading != nil {
			p.keras = kerasEpoch{open: true, number: scaled(heading[1])}
			return update{form: formKeras, counter: formKeras, epoch: p.keras.number, score: math.NaN(), bar: true, training: true}, true
		}
	}
	if line == "" || !isDigit(line[0]) || !strings.Contains(line, "s/step") && !strings.Contains(line, " - ETA: ") {
		return u, false
	}
	bar := kerasBar.FindStringSubmatch(line)
	if bar == nil {
		return u, false
	}
	count, total := scaled(bar[1]), scaled(bar[2])
	if p.keras.total > 0 && total != p.keras.total || count < p.keras.count {
		p.keras.open = p.keras.open && p.keras.count < p.keras.total // a callback may predict in the middle of an epoch
		return update{pause: true}, true
	}
	if u = p.figures(formKeras, line[len(bar[0]):]); !p.keras.open || !u.training {
		return update{pause: true}, true
	}
	p.keras.count, p.keras.total = count, total
	u.counter, u.count, u.total, u.epoch, u.bar = formKeras, count, total, p.keras.number, true
	if time := kerasTime.FindStringSubmatch(line); time != nil {
		u.stepSeconds = scaled(time[1]) * map[string]float64{"s": 1, "ms": 1e-3, "us": 1e-6}[time[2]]
	}
	return u, true
}
