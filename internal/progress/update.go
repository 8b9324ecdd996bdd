package progress

import (
	"math"
	"strings"
)

// The forms of output, as the record names them.
const (
	formTqdm      = "tqdm"
	formTrainer   = "Hugging Face Trainer"
	formLightning = "Lightning"
	formKeras     = "Keras"
	formPlain     = "plain lines"
	formMetric    = "--metric"
)

// An update is what one line says.
type update struct {
	form string
	// counter tells one loop of the script from another. It is empty for a line that counts nothing.
	counter      string
	counts       counted
	count, total float64
	// epoch is NaN unless the line names one.
	epoch float64
	// cut marks a bar of which a narrow terminal has cut off the end.
	bar, cut bool
	// training marks a line whose own words show that it is of training.
	training bool
	// stepSeconds is the time of a step by the script's own clock, or 0.
	stepSeconds float64

	loss loss
	// pause marks a sign of other work than training. score is the line's first figure of an evaluation, or NaN.
	pause bool
	score float64
}

type loss struct {
	value float64
	rank  int
}

// take keeps the later of two losses, unless it is a worse kind.
func (l *loss) take(later loss) bool {
	taken := later.rank > noLoss && later.rank >= l.rank
	if taken {
		*l = later
	}
	return taken
}

// parser knows the forms of output.
type parser struct {
	phrase phrase
	keras  kerasEpoch
	// wrapped is the text so far of a Rich bar, whose figures may go on in the next lines.
	wrapped *richBar
	// framework is the form of a script that draws with tqdm, once it has shown what it is.
	framework string
}

// parse also returns any text that was printed after a bar, on its line.
func (p *parser) parse(line string) (u update, rest string) {
	if u, found := p.rich(line); found {
		return u, ""
	}
	line = strings.TrimSpace(line)
	if u, rest, found := p.tqdm(line); found {
		return u, rest
	}
	if u, found := p.kerasLine(line); found {
		return u, ""
	}
	return p.plain(line), ""
}

// figures reads what all forms have among their pairs. Of two losses that are equally good, neither is the loss.
func (p *parser) figures(form, text string) update {
	p.phrase.read(text)
	u, ties := update{form: form, epoch: math.NaN(), score: math.NaN()}, 0
	for _, pair := range p.phrase.pairs {
		if rank := lossRank(pair); rank > u.loss.rank {
			u.loss, ties = loss{pair.value, rank}, 0
		} else if rank == u.loss.rank && pair.value != u.loss.value {
			ties++
		}
		switch {
		case pair.evaluation && math.IsNaN(u.score):
			u.score = pair.value
		case pair.evaluation:
		case pair.name == "epoch" && math.IsNaN(u.epoch):
			u.epoch = math.Floor(pair.value)
		case strings.Contains(pair.name, lossName):
			u.training = true
		}
	}
	if ties > 0 {
		u.loss = loss{}
	}
	return u
}
