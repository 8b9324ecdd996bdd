package data

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpubench-tui/engine/internal/data/fetch"
	"gpubench-tui/internal/interrupt"
	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/text"
)

const (
	maxTextBytes = 1 << 30
	// textOverhead is the most RAM that reading takes for each byte: the text as it grows, its copy with plain line ends, and its tokens.
	textOverhead = 5
)

// HoldsCharacters says whether a transformer's tokens would be the characters of a source. It goes by the name alone.
func HoldsCharacters(source string) bool {
	return source == shakespeareName || hasExtension(source, ".txt")
}

func hasExtension(path, extension string) bool {
	return strings.EqualFold(filepath.Ext(path), extension)
}

// PlainLineEnds turns CRLF and CR line ends into LF.
func PlainLineEnds(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// Alphabet is the distinct characters of a text, in code point order. A character's token is its index.
type Alphabet []rune

func alphabetOf(texts ...string) (alphabet Alphabet) {
	seen := make([]bool, utf8.MaxRune+1)
	for _, content := range texts {
		for _, character := range content {
			if !seen[character] {
				seen[character], alphabet = true, append(alphabet, character)
			}
		}
	}
	slices.Sort(alphabet)
	return alphabet
}

// Encode returns the tokens of a string. Its error names the first character that has none.
func (a Alphabet) Encode(s string) ([]int32, error) {
	var tokens []int32
	for _, character := range s {
		token, known := slices.BinarySearch(a, character)
		if !known {
			return nil, fmt.Errorf("character %d, %q (%U), is not in the text", len(tokens)+1, character, character)
		}
		tokens = append(tokens, int32(token))
	}
	return tokens, nil
}

// Decode returns the characters of tokens. One that has none, as in a model with a larger vocabulary, becomes U+FFFD.
func (a Alphabet) Decode(tokens []int32) string {
	characters := slices.Repeat([]rune{utf8.RuneError}, len(tokens))
	for i, token := range tokens {
		if int(token) < len(a) {
			characters[i] = a[token]
		}
	}
	return string(characters)
}

// run holds the tokens of a text, all of whose characters are in the alphabet.
func (a Alphabet) run(content string) tokenRun {
	tokenOf := make([]uint16, utf8.MaxRune+1)
	for token, character := range a {
		tokenOf[character] = uint16(token)
	}
	tokens := make([]uint16, 0, utf8.RuneCountInString(content))
	for _, character := range content {
		tokens = append(tokens, tokenOf[character])
	}
	return tokenRun{count: int64(len(tokens)), read: func(into []int32, first int64) error {
		for i, token := range tokens[first:][:len(into)] {
			into[i] = int32(token)
		}
		return nil
	}}
}

func openText(ctx context.Context, request Request) (*Dataset, error) {
	var texts []string
	files := newFingerprint()
	for _, source := range request.sources() {
		path := source
		if source == shakespeareName {
			folder, err := request.fetch(ctx, source)
			if err != nil {
				return nil, err
			}
			path = filepath.Join(folder, fetch.ShakespeareFile)
		}
		request.report(Progress{What: "reading the text"})
		content, err := readText(ctx, path)
		if err != nil {
			return nil, err
		}
		texts = append(texts, content)
		files.add(filepath.Base(path), int64(len(content)))
	}

	alphabet := alphabetOf(texts...)
	switch distinct := fmt.Sprintf("%q has %s", request.Source, text.Plural(len(alphabet), "different character")); {
	case len(alphabet) > math.MaxUint16+1:
		return nil, fmt.Errorf("%s, and the limit is 65,536; is it the right file?", distinct)
	case request.Vocabulary > 0 && len(alphabet) > request.Vocabulary:
		return nil, fmt.Errorf("%s, so some are outside the preset's vocabulary of %s; raise vocabulary, or remove it to take the text's",
			distinct, text.Count(request.Vocabulary))
	}
	var runs []tokenRun
	for _, content := range texts {
		runs = append(runs, alphabet.run(content))
	}
	dataset, err := tokenDataset(request, runs, "character")
	if err != nil {
		return nil, err
	}
	if len(texts) > 1 && len(alphabetOf(texts[0])) < len(alphabet) {
		dataset.Notes = append(dataset.Notes, "the test text adds characters to the vocabulary, so saved weights need the same --test-data")
	}
	dataset.Alphabet, dataset.Vocabulary, dataset.Fingerprint = alphabet, len(alphabet), files.String()
	return dataset, nil
}

// readText returns a file as UTF-8, with no byte order mark and with plain line ends.
func readText(ctx context.Context, path string) (string, error) {
	file, err := interrupt.Open(ctx, path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer file.Close()
	_, ram, err := limits.Memory()
	if err != nil {
		return "", err
	}
	most := min(maxTextBytes, int64(ram)/textOverhead)
	tooLarge := fmt.Errorf("%q is over %s, the most text that can be held here; use a part of it, or a .bin file of tokens, which stays on disk",
		path, text.Bytes(float64(most)))
	if info, err := file.Stat(); err == nil && info.Size() > most {
		return "", tooLarge
	}
	var decoded strings.Builder
	if size, err := io.Copy(&decoded, io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), most+1)); err != nil {
		return "", unreadable(path, err)
	} else if size > most {
		return "", tooLarge
	}

	content := PlainLineEnds(decoded.String())
	for at, character := range content {
		if character == 0 || character == utf8.RuneError && !strings.HasPrefix(content[at:], string(utf8.RuneError)) {
			return "", fmt.Errorf("%q is not UTF-8 text: line %d has the byte 0x%02X; save it as UTF-8",
				path, 1+strings.Count(content[:at], "\n"), content[at])
		}
	}
	return content, nil
}
