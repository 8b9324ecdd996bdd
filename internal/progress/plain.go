package progress

import (
	"math"
	"regexp"
	"strings"
)

// CIFAR's tutorial prints "[1,  2000] loss: 2.2".
var epochAndStep = regexp.MustCompile(`^\[(\d+), +(\d+)\] loss`)

// PyTorch's examples count samples: "Train Epoch: 1 [640/60000 (1%)]" and "loss: 2.2 [640/60000]".
// Its others count steps, straight after an epoch in brackets: "[1][10/5005]".
var (
	countsSamples = regexp.MustCompile(`Train Epoch|\d \( *[\d.]+%\)\]|^loss: +\S+ +\[`)
	countsSteps   = regexp.MustCompile(`\d\] *\[ *\d+/`)
)

// plain reads a line that is no bar. Only one with a loss counts steps.
func (p *parser) plain(line string) update {
	u := p.figures(formPlain, line)
	if strings.HasPrefix(line, "{'") && !math.IsNaN(u.epoch) && strings.Contains(line, "'learning_rate'") {
		p.framework, u.epoch = formTrainer, math.NaN() // its bar counts steps, however few make an epoch
		return u
	}
	if strings.Contains(line, "'train_runtime'") { // the Trainer's last line has the mean loss of the whole run
		p.framework = formTrainer
		return update{pause: true}
	}
	if strings.HasPrefix(line, "TPU available: ") {
		p.framework = formLightning
	}
	if u.training {
		p.findCounter(&u, line)
	}
	u.pause = p.phrase.saving || p.phrase.evaluation && u.counter == ""
	if u.counter == "" && (p.phrase.evaluation || !math.IsNaN(u.epoch) || p.framework == formTrainer) { // it sums up an epoch, or the run
		u.loss.rank = min(u.loss.rank, meanLoss)
	}
	return u
}

func (p *parser) findCounter(u *update, line string) {
	// Without an epoch beside it, a short [3/10] could count epochs itself.
	const leastBareTotal = 1000
	var named, bare pair
	for _, pair := range p.phrase.pairs {
		switch {
		case pair.evaluation:
		case pair.unit == "ms" && (pair.name == "time" || pair.name == "dt" || pair.name == "step_time"):
			u.stepSeconds = pair.value / 1000
		case !pair.whole():
		case stepRank(pair.name) > stepRank(named.name):
			named = pair
		case pair.name == "" && pair.bracketed && pair.total > 0 && pair.value <= pair.total:
			if bare.total > 0 && math.IsNaN(u.epoch) {
				u.epoch = bare.value
			}
			bare = pair
		}
	}
	switch {
	case named.name != "":
		u.counter, u.count, u.total = named.name, named.value, named.total
	case bare.total >= leastBareTotal || bare.total > 0 && !math.IsNaN(u.epoch):
		u.counter, u.count, u.total = "[]", bare.value, bare.total
		if countsSamples.MatchString(line) {
			u.counts = samplesOrSteps
		} else if !countsSteps.MatchString(line) {
			u.counts = likelySteps
		}
	default:
		if match := epochAndStep.FindStringSubmatch(line); match != nil {
			u.counter, u.epoch, u.count = "[,]", scaled(match[1]), scaled(match[2])
		}
	}
}
