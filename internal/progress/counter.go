package progress

import "math"

// A counter follows one loop of a script, through all its passes.
type counter struct {
	name, form    string
	counts        counted
	bar, training bool
	// began and latest are the seconds of its first update and its latest advance.
	began, latest float64

	count, total, epoch float64
	// first is the first count seen, and before is what the earlier passes came to.
	first, before float64
	// stride is the first advance, and widestStride the widest.
	stride, widestStride         float64
	advances, passes, epochsSeen int
	pass, lastPass               pass
	// hidesEnd marks a loop whose passes end without printing their total.
	hidesEnd bool

	// score is its latest figure of an evaluation.
	score float64
	// own is the loss on its own lines, and beside that on others. lossesSince counts those since the latest advance.
	own, beside loss
	lossesSince int
	// The other lines with a loss have named epochs from firstEpochBeside, which is NaN until one does, and so many more.
	firstEpochBeside, epochsBeside float64

	timing timing
}

type pass struct {
	began, end float64
	advances   int
}

func newCounter(u update, seconds float64) *counter {
	c := &counter{
		name: u.counter, form: u.form, bar: u.bar, began: seconds, latest: seconds, count: u.count, first: u.count, epoch: u.epoch,
		passes: 1, pass: pass{began: seconds}, score: math.NaN(), firstEpochBeside: math.NaN(),
	}
	c.timing.add(seconds, u.count, u.stepSeconds)
	return c
}

// add says whether the update began a pass.
func (c *counter) add(u update, seconds float64) (restarted bool) {
	if c.straggles(u, seconds) {
		return false
	}
	otherEpoch := u.epoch != c.epoch && !math.IsNaN(u.epoch+c.epoch)
	wentBack := u.count < c.count && (otherEpoch || u.count <= c.first || 2*u.count < c.count)
	switch restarted = wentBack || otherEpoch && u.count == c.count && !c.bar && c.pass.advances == 0; {
	case restarted:
		c.restart(u, seconds)
	case u.count > c.count:
		if c.advance(u, seconds); u.cut { // the loss may no longer fit, and an old one is not the last
			c.own = loss{}
		}
	case u.count < c.count:
		return false
	}
	if otherEpoch {
		c.epochsSeen++
	}
	if u.counts != steps { // a bar that was cut short has no unit
		c.counts = u.counts
	}
	c.total, c.epoch, c.training = u.total, u.epoch, c.training || u.training
	if c.own.take(u.loss) {
		c.timing.addLoss(u.loss.value)
	}
	return restarted
}

// isSequel is for a bar of another length that follows the counter's within an epoch, and under its name: an evaluation.
func (c *counter) isSequel(u update) bool {
	return u.form == formTqdm && u.epoch == c.epoch && u.total != c.total && c.total > 0 && c.end() == c.total
}

// straggles is for another process of the same job, which is still ending the pass before or beginning this one.
func (c *counter) straggles(u update, seconds float64) bool {
	const leastAdvances, mostSeconds = 6, 2
	ending := c.lastPass.advances >= leastAdvances && u.count-c.count > c.lastPass.end/2
	beginning := u.count < c.count && 2*c.count < c.total && !(u.epoch > c.epoch)
	return (ending || beginning) && seconds-c.pass.began < mostSeconds
}

func (c *counter) advance(u update, seconds float64) {
	if c.advances == 0 {
		c.stride = u.count - c.count
	}
	c.widestStride, c.training = max(c.widestStride, u.count-c.count), c.training || c.lossesSince > 0 // it was printed in this loop
	c.count, c.latest, c.lossesSince = u.count, seconds, 0
	c.advances++
	c.pass.advances++
	c.timing.add(seconds, c.before+c.count, u.stepSeconds)
}

func (c *counter) restart(u update, seconds float64) {
	c.pass.end = c.end()
	c.hidesEnd, c.before = c.pass.end > c.count, c.before+c.pass.end
	c.count, c.lossesSince, c.lastPass, c.pass = u.count, 0, c.pass, pass{began: seconds}
	c.passes++
	c.timing.pause(seconds)
	c.timing.add(seconds, c.before+c.count, 0)
}

// end is where a pass that is over got to: its total, unless it was left well before that.
func (c *counter) end() float64 {
	if left := c.total - c.count; left > 0 && left <= 2*c.widestStride {
		return c.total
	}
	return c.count
}

// lend gives the counter a loss from another line than its own.
func (c *counter) lend(l loss, epoch float64) {
	if math.IsNaN(c.firstEpochBeside) {
		c.firstEpochBeside = epoch
	} else if !math.IsNaN(epoch) {
		c.epochsBeside = epoch - c.firstEpochBeside
	}
	c.lossesSince++
	if c.beside.take(l) && l.rank > c.own.rank {
		c.timing.addLoss(l.value)
	}
}

func (c *counter) loss() loss {
	if c.beside.rank > c.own.rank {
		return c.beside
	}
	return c.own
}

// origin is the count at which the watch took up a job that was resumed.
func (c *counter) origin() float64 {
	if c.advances > 0 && c.first > 2*c.widestStride {
		return c.first
	}
	return 0
}

// done is how far the loop has come, in what it counts.
func (c *counter) done(finished bool) float64 {
	if finished && c.hidesEnd {
		return c.before + c.end() - c.origin()
	}
	return c.before + c.count - c.origin()
}

// unit settles what the counter counts, given the batch or 0. It is other if that cannot be told.
func (c *counter) unit(batch int) counted {
	const leastSamples = 16 // between two lines
	epochsPassed := max(float64(c.epochsSeen), c.epochsBeside)
	switch {
	case c.counts == epochs && c.passes > 1:
		return steps
	case c.bar && c.form != formKeras && c.passes == 1 && epochsPassed > 0 && 2*epochsPassed > c.count-c.first:
		return epochs
	case c.counts != samplesOrSteps && c.counts != likelySteps:
		return c.counts
	}
	if batch == 0 {
		batch = leastSamples
	}
	switch inBatches := math.Mod(c.stride, float64(batch)) == 0; {
	case c.stride < float64(batch), c.counts == likelySteps && (!inBatches || batch == 1):
		return steps
	case c.counts == samplesOrSteps && inBatches:
		return samples
	}
	return other
}
