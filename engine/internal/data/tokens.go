package data

import (
	"context"
	"fmt"
	"hash"

	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/text"
)

// tokenRun is a sequence of tokens, wherever they are kept.
type tokenRun struct {
	count int64
	// read fills a slice with the tokens from a place on. It is safe for concurrent use.
	read func(into []int32, first int64) error
}

// split gives the first 90% to training, and the rest to the test.
func (r tokenRun) split() [2]tokenRun {
	train := r.count * 9 / 10
	return [2]tokenRun{
		Train: {train, r.read},
		Test:  {r.count - train, func(into []int32, first int64) error { return r.read(into, train+first) }},
	}
}

// scan visits all the tokens, a piece at a time.
func (r tokenRun) scan(ctx context.Context, visit func(piece []int32, first int64)) error {
	const pieceLen = 1 << 18
	buffer := make([]int32, min(pieceLen, r.count))
	for first := int64(0); first < r.count && ctx.Err() == nil; first += pieceLen {
		piece := buffer[:min(pieceLen, r.count-first)]
		if err := r.read(piece, first); err != nil {
			return err
		}
		visit(piece, first)
	}
	return ctx.Err()
}

// tokenSource is the Source of a language model. A sample is a window of tokens, and its labels
// are the same window one token on. An epoch has as many windows as fit end to end.
type tokenSource struct {
	context int
	runs    [2]tokenRun
	lists   [2]*sampleList
	// inOrder is set for tokens that are random already.
	inOrder  bool
	cautions []string
}

func newTokenSource(request Request, runs [2]tokenRun) *tokenSource {
	s := &tokenSource{context: request.Sample.W, runs: runs}
	for _, split := range splits {
		s.lists[split] = newSampleList(request.Source, split, int(max(runs[split].count-1, 0))/s.context)
		s.lists[split].canShuffle = false // windows are drawn instead
	}
	return s
}

// tokenDataset takes the tokens of the source and then, if there is one, those of the test source. Messages call a token unit.
func tokenDataset(request Request, runs []tokenRun, unit string) (*Dataset, error) {
	parts, shares := runs[0].split(), [2]string{"its first 90%, which trains, has", "its last 10%, which tests, has"}
	names := [2]string{request.Source, request.Source}
	if len(runs) > 1 {
		parts, shares, names[Test] = [2]tokenRun(runs), [2]string{"it has", "it has"}, request.TestSource
	}
	s := newTokenSource(request, parts)
	for _, split := range splits {
		if s.lists[split].count > 0 {
			continue
		}
		cause := fmt.Sprintf("%s %s, and a window takes %s: the context and one more",
			shares[split], text.Plural(parts[split].count, unit), text.Count(s.context+1))
		if split == Train || len(runs) > 1 {
			return nil, fmt.Errorf("%q is too short: %s; give a longer file, or use a preset with a shorter context", names[split], cause)
		}
		s.cautions = []string{fmt.Sprintf("nothing is scored, since %q is too short: %s", names[split], cause)}
	}
	understood := fmt.Sprintf("%s to train on, and %s to test", text.Plural(parts[Train].count, unit), text.Count(parts[Test].count))
	return &Dataset{Source: request.Source, Sample: request.Sample, Classes: []string{}, Understood: understood, source: s}, nil
}

func openSyntheticTokens(_ context.Context, request Request) (*Dataset, error) {
	vocabulary, key := request.Config.Classes, rng.New(request.Seed, rng.Samples).Sub(0)
	s := newTokenSource(request, [2]tokenRun{Train: {
		count: int64(request.syntheticSamples())*int64(request.Sample.W) + 1,
		read: func(into []int32, first int64) error {
			for i := range into {
				into[i] = int32(key.Below(uint32(first)+uint32(i), vocabulary))
			}
			return nil
		},
	}})
	s.inOrder = true
	return &Dataset{
		Source: request.Source, Sample: request.Sample, Classes: []string{}, Vocabulary: vocabulary, Synthetic: true,
		Fingerprint: fingerprintOf(fmt.Sprint("synthetic tokens ", vocabulary)), source: s,
	}, nil
}

// FirstTokens returns up to most tokens from the start of the training split, or nil if the dataset is not of tokens.
func (d *Dataset) FirstTokens(most int) ([]int32, error) {
	s, ofTokens := d.source.(*tokenSource)
	if !ofTokens {
		return nil, nil
	}
	tokens := make([]int32, min(int64(most), s.runs[Train].count))
	return tokens, s.runs[Train].read(tokens, 0)
}

func (s *tokenSource) samples(split Split) *sampleList { return s.lists[split] }

func (s *tokenSource) newLoader(_ context.Context, options Options) (loader, error) {
	return tokenLoader{source: s, options: options}, nil
}

func (s *tokenSource) hostBytes(split Split, options Options) int {
	return (tokenBatchesAhead + 2) * options.batchSize(s.lists[split]) * 2 * s.context * int32Bytes
}

func (s *tokenSource) needsDecoding(Split) bool { return false }

func (s *tokenSource) hash(ctx context.Context, digest hash.Hash, _ int, _ func(Progress)) error {
	for _, run := range s.runs {
		fmt.Fprintln(digest, run.count)
		if err := run.scan(ctx, func(piece []int32, _ int64) { hashValues(digest, piece) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *tokenSource) warnings() []string { return s.cautions }
