package progress

import "strings"

// This file has what the words of a script's output are taken to mean. All are in lower case.

func isEvaluation(word string) bool {
	switch word {
	case "val", "valid", "validate", "validation", "validating", "eval", "evaluate", "evaluation", "evaluating",
		"test", "testing", "dev", "sanity", "predict", "prediction", "predicting", "infer", "inference":
		return true
	}
	return false
}

// isSplit is for a word that, at the end of a line, says that all of it is of an evaluation.
func isSplit(word string) bool { return isEvaluation(word) && !strings.HasSuffix(word, "ing") }

// countsEvaluation is for a name such as val_step.
func countsEvaluation(word string) bool {
	at := strings.IndexAny(word, "_/-")
	return at > 0 && isEvaluation(word[:at]) && (word[at+1:] == "epoch" || stepRank(word[at+1:]) > 0)
}

func isTraining(word string) bool {
	switch word {
	case "train", "training", "pretraining", "finetuning", "tuning", "fit", "fitting", "optimizing", "learning",
		"epoch", "epochs", "step", "steps", "iter", "iteration", "iterations":
		return true
	}
	return false
}

// isChore is for a word in the name of a bar: loading, tokenizing and so on.
func isChore(word string) bool {
	switch word {
	case "download", "upload", "load", "save", "map", "filter", "cache", "shards", "warmup", "safetensors", "components":
		return true
	case "running":
		return false
	}
	return strings.HasSuffix(word, "ing") && !isTraining(word)
}

// stepRank orders the names of counters, for a line that has several. It is 0 for any other name.
func stepRank(name string) int {
	switch strings.TrimLeft(strings.TrimPrefix(name, "train"), "_/") {
	case "step", "steps", "global_step", "update", "updates", "num_updates":
		return 3
	case "iter", "iters", "iteration", "itr", "it", "iter_num":
		return 2
	case "batch", "batches", "batch_idx", "minibatch":
		return 1
	}
	return 0
}

// How good a figure is as the loss. A better one is not replaced by a worse.
const (
	noLoss = iota
	meanLoss
	stepLoss
	givenLoss // by --metric
)

// lossRank is noLoss for a part of the loss, such as box_loss, and for the loss of an evaluation.
func lossRank(p pair) int {
	if p.evaluation || p.unit != "" || !strings.Contains(p.name, lossName) {
		return noLoss
	}
	isMean := func(word string) bool {
		switch word {
		case "avg", "average", "mean", "running", "smooth", "smoothed", "ema", "epoch", "final":
			return true
		}
		return false
	}
	isOther := func(word string) bool {
		switch word {
		case lossName, "train", "training", "step", "batch", "total", "cur", "current":
			return false
		}
		return !isMean(word)
	}
	switch {
	case hasPart(p.name, isOther), strings.ContainsAny(p.name, "0123456789"):
		return noLoss
	case p.qualifier == "best" || p.qualifier == "min" || p.qualifier == "lowest" || p.qualifier == "target":
		return noLoss
	case hasPart(p.name, isMean) || isMean(p.qualifier):
		return meanLoss
	}
	return stepLoss
}

// counted is what a counter counts.
type counted int

const (
	steps counted = iota
	samples
	// samplesOrSteps is a form that began with samples, and that some copy with batches.
	samplesOrSteps
	// likelySteps is a count with no name, which is in doubt if it goes up by whole batches.
	likelySteps
	epochs
	// other is such as bytes, files and tokens.
	other
)

// countedBy reads a bar's unit, which is empty if a narrow terminal cut it off.
func countedBy(unit string) counted {
	switch strings.ToLower(unit) {
	case "", "it", "iter", "iters", "iteration", "iterations", "step", "steps", "batch", "batches", "update", "updates":
		return steps
	case "sample", "samples", "img", "imgs", "image", "images":
		return samples
	case "epoch", "epochs":
		return epochs
	}
	return other
}
