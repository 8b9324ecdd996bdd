package presets

import "time"

const maxSteps = 1e9

var learningRate = between(0, 1e38)

// PrecisionNames lists the values of train.precision and of --precision.
func PrecisionNames() []string { return []string{"auto", "fp32", "tf32", "bf16", "fp16", "mixed"} }

func parseTrain(t table) Train {
	t.allow("batch", "epochs", "duration", "optimizer", "lr_decay", "precision", "steps", "warmup_steps", "final_lr", "clip")
	train := Train{
		Batch:             t.integer("batch", 64, counting(1, 1_000_000)),
		Epochs:            t.integer("epochs", 0, counting(1, 1_000_000)),
		Optimizer:         parseOptimizer(t.child("optimizer", "optimizer")),
		LearningRateDecay: t.number("lr_decay", 1, between(1e-6, 1000)),
		Steps:             int64(t.number("steps", 0, counting(1, maxSteps))),
		WarmupSteps:       int64(t.number("warmup_steps", 0, counting(0, maxSteps))),
		Clip:              t.number("clip", 0, between(0, 1e30)),
	}
	if t.has("final_lr") {
		train.FinalLearningRate = new(t.number("final_lr", 0, learningRate))
		if train.Steps == 0 {
			t.fail("final_lr", "final_lr is the learning rate at the last of the steps, and steps is missing; add it, or remove final_lr")
		} else if train.WarmupSteps > train.Steps {
			t.fail("warmup_steps", "warmup_steps is %d, which leaves none of the %d steps to reach final_lr in; lower it", train.WarmupSteps, train.Steps)
		}
	}
	if precision := t.choice("precision", PrecisionNames()...); precision != "auto" { // auto must not change the digest
		train.Precision = precision
	}
	if t.has("duration") {
		var err error
		if train.Duration, err = time.ParseDuration(t.string("duration", "")); err != nil || train.Duration <= 0 {
			t.fail("duration", `duration must be a time such as "60s" or "5m", not %s`, show(t.values["duration"]))
		}
	} else if train.Epochs == 0 && train.Steps == 0 {
		train.Epochs = 1
	}
	return train
}

// parseOptimizer takes PyTorch's names and defaults, and Keras's rho for RMSprop's alpha.
func parseOptimizer(t table) Optimizer {
	o := Optimizer{Type: t.choice("type", "sgd", "adadelta", "rmsprop", "adam", "adamw")}
	t.label += " (" + o.Type + ")"
	switch o.Type {
	case "sgd":
		t.allow("type", "lr", "momentum")
		o.LearningRate, o.Momentum = t.number("lr", 1e-3, learningRate), t.number("momentum", 0, share)
	case "adadelta":
		t.allow("type", "lr", "rho", "eps")
		o.LearningRate, o.Epsilon = t.number("lr", 1, learningRate), t.number("eps", 1e-6, epsilon)
		o.Decay = t.number("rho", 0.9, share)
	case "rmsprop":
		t.allow("type", "lr", "alpha", "rho", "eps")
		o.LearningRate, o.Epsilon = t.number("lr", 1e-2, learningRate), t.number("eps", 1e-8, epsilon)
		o.Decay = t.number("alpha", t.number("rho", 0.99, share), share)
		if t.has("alpha") && t.has("rho") {
			t.fail("rho", "rho is another name for alpha; remove one")
		}
	case "adam", "adamw":
		if o.Type == "adam" {
			t.allow("type", "lr", "betas", "eps")
		} else {
			t.allow("type", "lr", "betas", "eps", "weight_decay")
			o.WeightDecay = t.number("weight_decay", 0.01, between(0, 1000))
		}
		o.LearningRate, o.Epsilon = t.number("lr", 1e-3, learningRate), t.number("eps", 1e-8, epsilon)
		betas := t.numbers("betas", []float64{0.9, 0.999}, share)
		o.Momentum, o.Decay = betas[0], betas[1]
	}
	return o
}
