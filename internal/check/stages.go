package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
)

// stage is one step of a check. Stages run one after another, so that none slows another's figures.
type stage struct {
	title string
	// seconds is its part of a check of one minute. The one with none takes the time that the others leave.
	seconds float64
	run     func(ctx context.Context, budget time.Duration)
}

// stages ends with those that may hang on a broken link, and leave the GPUs unusable.
func (c *checker) stages() (stages []stage) {
	count := float64(len(c.gpus))
	// Two stages can run short on a healthy machine, so they go on growing with the duration, up to five minutes.
	stretch := min(max(c.Duration.Seconds()/UsualDuration.Seconds(), 1), 5)
	if count > 0 {
		stages = []stage{
			{"CUDA", 1, c.proveCUDA},
			{"fp32 products", 1.2, c.matmul("fp32")}, {"tf32 products", 1.2, c.matmul("tf32")}, {"half-precision products", 1.6, c.matmul("half")},
			{"GPU memory", 4 * stretch, c.memory}, {"copies to and from the GPUs", 1 + count/2, c.hostCopies},
		}
	}
	stages = append(stages, c.hostStages()...)
	if count > 0 {
		stages = append(stages, stage{"the sustained load", 0, c.sustain})
	}
	if count > 1 {
		stages = append(stages, stage{"copies between GPUs", count / 4, c.peerCopies}, stage{"the all-reduce", (2 + 1.5*count) * stretch, c.allReduce})
	}
	return stages
}

func (c *checker) runStages(ctx context.Context) {
	// Most of a longer duration goes to the sustained load.
	scale := float64(min(c.Duration, UsualDuration)) / UsualDuration.Seconds()
	stages := c.stages()
	var left time.Duration
	for _, s := range stages {
		left += time.Duration(s.seconds * scale)
	}
	if len(c.gpus) == 0 {
		c.update(func(*Progress) { c.planned = left })
	}
	for _, s := range stages {
		if ctx.Err() != nil {
			break
		}
		c.update(func(p *Progress) { p.Stage = s.title })
		own, spare := time.Duration(s.seconds*scale), c.Duration-c.elapsed()
		budget := min(own, time.Duration(float64(own)*float64(spare)/float64(left+1))) // less, once the check is late
		if left -= own; s.seconds == 0 {
			budget = spare - left
		}
		s.run(ctx, max(budget, 0))
	}
	for i, health := range c.monitor.Health() {
		for _, g := range c.gpus {
			if g.watched && g.index == i {
				c.judgeHealth(g, health)
			}
		}
	}
}

func (c *checker) proveCUDA(ctx context.Context, _ time.Duration) {
	c.onEach(func(g *gpu) {
		if g.device.Name == "" {
			c.set(g, "cuda", g.unlisted)
			return
		}
		_, err := abandoning(ctx, patience, func(ctx context.Context) (any, error) { return nil, engine.ProveGPU(ctx, g.device.Name) })
		item := result.Check{Status: result.OK, Why: "Our kernels ran, with the right answers."}
		if g.device.Name != fmt.Sprint("cuda:", g.index) {
			item.Why += " CUDA calls it " + g.device.Name + "."
		}
		if g.works = err == nil; !g.works {
			item = g.cannotRun(err)
		}
		c.set(g, "cuda", item)
	})
}

// awakeThroughout spoils a measurement by the host's clock if the process was suspended in it.
func awakeThroughout[T any](work func() (T, error)) (T, error) {
	suspended := awake.Suspended()
	value, err := work()
	if awake.Suspended() != suspended {
		err = errors.New("this program was suspended meanwhile")
	}
	return value, err
}
