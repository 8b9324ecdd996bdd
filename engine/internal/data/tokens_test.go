package data

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/adrg/xdg"
	"golang.org/x/text/encoding/unicode"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/test/heap"
	"gpubench-tui/presets"
)

func tokenRequest(source string, context int) Request {
	return Request{Source: source, Tokens: true, Sample: ops.Shape{H: 1, W: context, C: 1}, Config: presets.Data{Classes: 65}, Seed: 1, Batch: 3}
}

func fileOf(tb testing.TB, name string, content []byte) string {
	return filepath.Join(folder(tb, files{name: content}), name)
}

// counting is a file of the tokens 0, 1, 2 and so on, in which a token tells its place.
func counting(count int) (packed []byte) {
	for token := range count {
		packed = binary.LittleEndian.AppendUint16(packed, uint16(token))
	}
	return packed
}

// starts returns the first token of each window of counting tokens, and checks the rest of it.
func starts(tb testing.TB, context int, batches ...Batch) (firsts []int32) {
	for _, batch := range batches {
		input := ops.Ints(batch.Input)
		if len(input) != batch.Samples*context || len(batch.Labels) != len(input) {
			tb.Fatalf("%d windows have %d tokens and %d labels", batch.Samples, len(input), len(batch.Labels))
		}
		for i, token := range input {
			if i%context == 0 {
				firsts = append(firsts, token)
			}
			if token != firsts[len(firsts)-1]+int32(i%context) || batch.Labels[i] != token+1 {
				tb.Fatalf("tokens %v have the labels %v", input, batch.Labels)
			}
		}
	}
	return firsts
}

func TestWindowsInOrderLieEndToEnd(t *testing.T) {
	d := open(t, tokenRequest(fileOf(t, "a.BIN", counting(109)), 5)) // 98 train, and 11 test
	if train, test := d.Samples(); train != 19 || test != 2 || d.Vocabulary != 109 || d.Alphabet != nil {
		t.Fatalf("%d and %d windows, in %+v", train, test, d)
	}
	batches := take(t, start(t, d, Options{Pipeline: Stream, Workers: 1, Batch: 4}, Train, Place{Position: 12}), 3)
	equal(t, "training", starts(t, 5, batches...), 60, 65, 70, 75, 80, 85, 90, 0, 5, 10, 15)
	if batches[0].EndsEpoch || !batches[1].EndsEpoch || batches[1].Next != (Place{Epoch: 1}) {
		t.Errorf("the epoch ends wrongly: %+v", batches)
	}
	shuffled := Options{Pipeline: Cached, Workers: 1, Batch: 4, Shuffle: true}
	equal(t, "test", starts(t, 5, take(t, start(t, d, shuffled, Test, Place{}), 1)...), 98, 103)
}

func TestRandomWindowsFollowTheSeedAndStayInTheTrainingPart(t *testing.T) {
	d := open(t, tokenRequest(fileOf(t, "a.bin", counting(20)), 3)) // 18 train: 5 windows an epoch, which start at 0 to 14
	draw := func(seed uint64, batch int, from Place, count int) []int32 {
		return starts(t, 3, take(t, start(t, d, Options{Pipeline: Cached, Workers: 1, Batch: batch, Seed: seed, Shuffle: true}, Train, from), count)...)
	}
	all := draw(1, 5, Place{}, 60)
	equal(t, "places", slices.Compact(slices.Sorted(slices.Values(all))), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)
	equal(t, "resumed with another batch", draw(1, 1, Place{Epoch: 7, Position: 2}, 6), all[37:43]...)
	if full := draw(1, 4, Place{}, 3); len(full) != 12 || !slices.Equal(full[:5], all[:5]) || !slices.Equal(full[8:], all[5:9]) {
		t.Errorf("batches of 4 start at %v, and the epochs at %v", full, all[:10])
	}
	if slices.Equal(draw(2, 5, Place{}, 2), all[:10]) {
		t.Error("the seed changes nothing")
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	clean := strings.Repeat("ba é\n😀\uFFFD\n", 10)
	utf16 := func(order unicode.Endianness) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n")))(t)
	}
	var digest string
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
	} {
		d := open(t, tokenRequest(fileOf(t, "a.TXT", []byte(content)), 7))
		equal(t, name, d.Alphabet, []rune("\n abé\uFFFD😀")...)
		equal(t, name, ops.Ints(whole(t, d, Test).Input), 3, 2, 1, 4, 0, 6, 5)
		found := must(d.Inspect(t.Context(), 1, nil))(t)
		if digest != "" && found.Digest != digest {
			t.Errorf("%s has another digest", name)
		}
		digest = found.Digest
	}
}

func TestASeparateTestTextSharesTheAlphabet(t *testing.T) {
	request := tokenRequest(fileOf(t, "a.txt", []byte("acacaca")), 3)
	request.TestSource = fileOf(t, "b.txt", []byte("abca"))
	d := open(t, request)
	equal(t, "training", ops.Ints(whole(t, d, Train).Input), 0, 2, 0, 2, 0, 2)
	equal(t, "test", whole(t, d, Test).Labels, 1, 2, 0)
	mentions(t, d.Understood+strings.Join(d.Notes, "\n"), "7 characters to train on, and 4 to test", "adds characters")
}

func TestATestPartTooShortForAWindowIsNotScored(t *testing.T) {
	d := open(t, tokenRequest(fileOf(t, "a.bin", counting(50)), 5))
	if _, test := d.Samples(); test != 0 {
		t.Errorf("%d test windows", test)
	}
	mentions(t, strings.Join(d.Cautions(), ""), "nothing is scored", "has 5 tokens, and a window takes 6")
}

func TestBadTokensAreRefusedWithTheirCause(t *testing.T) {
	good, huge := fileOf(t, "good.txt", []byte(strings.Repeat("abc", 30))), fileOf(t, "huge.txt", nil)
	if err := os.Truncate(huge, maxTextBytes+1); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		source, test string
		vocabulary   int
		want         string
	}{
		{source: fileOf(t, "a.txt", nil), want: "is too short: its first 90%, which trains, has 0 characters"},
		{source: fileOf(t, "a.bin", nil), want: "is too short"},
		{source: fileOf(t, "a.txt", []byte("abcde")), want: "has 4 characters, and a window takes 5"},
		{source: good, test: fileOf(t, "b.txt", []byte("abc")), want: `b.txt" is too short: it has 3 characters`},
		{source: fileOf(t, "a.txt", []byte("one\r\ncaf\xe9 au lait")), want: "is not UTF-8 text: line 2 has the byte 0xE9"},
		{source: fileOf(t, "a.txt", []byte("n\x00o\x00 \x00B\x00O\x00M\x00")), want: "line 1 has the byte 0x00; save it as UTF-8"},
		{source: huge, want: "the most text that can be held here"},
		{source: good, vocabulary: 2, want: "3 different characters, so some are outside the preset's vocabulary of 2"},
		{source: fileOf(t, "a.bin", counting(50)), vocabulary: 40, want: "the token at index 40 (byte 80) is 40, which is outside the vocabulary of 40"},
		{source: fileOf(t, "a.bin", counting(50)[1:]), want: "has an odd size, 99 bytes"},
		{source: good, test: fileOf(t, "b.bin", counting(50)), want: "give two of a kind"},
		{source: "synthetic", test: good, want: "is made up"},
		{source: "mnist", want: "a transformer reads a text"},
		{source: "cifar-10", want: "a transformer reads a text"},
		{source: t.TempDir(), want: "a transformer reads a text"},
		{source: fileOf(t, "a.csv", []byte("1,2\n")), want: "a transformer reads a text"},
	} {
		request := tokenRequest(c.source, 4)
		request.TestSource, request.Vocabulary = c.test, c.vocabulary
		if _, err := Open(t.Context(), request); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	for _, source := range []string{"shakespeare", fileOf(t, "a.bin", counting(50))} {
		if _, err := Open(t.Context(), Request{Source: source, Sample: tiny}); err == nil || !strings.Contains(err.Error(), "the model is a CNN") {
			t.Errorf("a CNN on %s: %v", source, err)
		}
	}
}

func TestATokenFileStaysOnDisk(t *testing.T) {
	path := fileOf(t, "a.bin", counting(50))
	if err := os.Truncate(path, 16<<20); err != nil {
		t.Fatal(err)
	}
	heap.Within(t, 2<<20, func() {
		next(t, start(t, open(t, tokenRequest(path, 8)), Options{Pipeline: Cached, Workers: 1, Batch: 4, Shuffle: true}, Train, Place{}))
	})
}

func TestATokenFileThatChangesInARunIsNamed(t *testing.T) {
	for want, content := range map[string][]byte{"has become shorter": nil, "outside the vocabulary of 50": bytes.Repeat([]byte{7}, 100)} {
		path := fileOf(t, "a.bin", counting(50))
		d := open(t, tokenRequest(path, 4))
		write(t, filepath.Dir(path), files{"a.bin": content})
		_, err := start(t, d, Options{Pipeline: Stream, Workers: 1, Batch: 2}, Train, Place{}).Next(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSyntheticTokensFillTheVocabularyAndFollowTheSeed(t *testing.T) {
	request := tokenRequest("synthetic", 4)
	d := open(t, request)
	batch := whole(t, d, Train)
	if train, test := d.Samples(); train != 10_002 || test != 0 || slices.Min(batch.Labels) != 0 || slices.Max(batch.Labels) != 64 {
		t.Errorf("%d and %d windows, of tokens up to %d", train, test, slices.Max(batch.Labels))
	}
	equal(t, "labels", batch.Labels[:3999], ops.Ints(batch.Input)[1:]...)
	if request.Seed++; reflect.DeepEqual(whole(t, open(t, request), Train).Labels, batch.Labels) {
		t.Error("the seed changes nothing")
	}
}

// mirrorShakespeare has a server on loopback stand in for the publisher, with an empty cache.
func mirrorShakespeare(t *testing.T, content []byte) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	t.Cleanup(server.Close)
	t.Cleanup(xdg.Reload)
	t.Setenv("GPUBENCH_MIRROR", server.URL)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	xdg.Reload()
}

func TestAnotherTextIsNotTakenForShakespeare(t *testing.T) {
	mirrorShakespeare(t, bytes.Repeat([]byte("Not the play.\n"), 100))
	if _, err := Open(t.Context(), tokenRequest("shakespeare", 8)); !errors.Is(err, ErrDownload) || !strings.Contains(err.Error(), "checksum") {
		t.Error(err)
	}
}

func TestShakespeareIsSplitAsNanoGPTSplitsIt(t *testing.T) {
	content, err := os.ReadFile(filepath.Join(testData(t), "tinyshakespeare.txt"))
	if err != nil {
		t.Skip(err)
	}
	mirrorShakespeare(t, content)
	d := open(t, tokenRequest("shakespeare", 256))
	mentions(t, d.Understood, "1,003,854 characters to train on, and 111,540 to test")
	if train, test := d.Samples(); d.Vocabulary != 65 || train != 3921 || test != 435 {
		t.Errorf("%d characters, in %d and %d windows", d.Vocabulary, train, test)
	}
}
