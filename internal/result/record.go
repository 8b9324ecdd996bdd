package result

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
)

// Schema is the version of the format that this build writes.
const Schema = 1

// maxRecordBytes is the largest result file that is read.
const maxRecordBytes = 256 << 20

// Record is the contents of a result file.
type Record struct {
	Schema int   `json:"schema"`
	Runs   []Run `json:"runs"`
}

// Encode writes runs as a record, one at a time, since a whole history is large.
func Encode(to io.Writer, runs []Run) error {
	out := bufio.NewWriter(to) // it keeps the first error for Flush
	fmt.Fprintf(out, `{"schema": %d, "runs": [`, Schema)
	for i, run := range runs {
		encoded, err := json.MarshalIndent(run, "", " ")
		if err != nil {
			return err
		}
		if i > 0 {
			_, _ = out.WriteString(", ")
		}
		_, _ = out.Write(text.SafeJSON(encoded))
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}

var errTooLarge = fmt.Errorf("larger than the %d MiB that a result file may be; name a file that run --json wrote", maxRecordBytes>>20)

// ReadFile returns the runs of a result file. Its errors name the file.
func ReadFile(path string) ([]Run, error) {
	runs, err := readFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return runs, nil
}

func readFile(path string) ([]Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxRecordBytes {
		return nil, errTooLarge
	}
	content, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxRecordBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if len(content) > maxRecordBytes {
		return nil, errTooLarge
	}
	return Decode(content)
}

// Decode returns the runs of a record. A run may leave out any field; one without a status has finished.
func Decode(content []byte) ([]Run, error) {
	var record Record
	err := json.Unmarshal(content, &record)
	if err != nil { // a later schema may have changed what the fields hold
		var versioned struct{ Schema int }
		_ = json.Unmarshal(content, &versioned)
		record.Schema = versioned.Schema
	}
	switch {
	case record.Schema > Schema:
		return nil, fmt.Errorf("has schema %d, which is newer than this version's %d; read it with a newer gpubench-tui", record.Schema, Schema)
	case err != nil:
		return nil, explain(err, content, record.Schema)
	case record.Schema < 1 || record.Runs == nil:
		return nil, notAResult(`it needs "schema": 1 and a list of "runs"`)
	}
	for i := range record.Runs {
		run := &record.Runs[i]
		run.Status = cmp.Or(engine.Status(strings.ToLower(strings.TrimSpace(string(run.Status)))), engine.Finished)
		if err := run.check(); err != nil {
			return nil, fmt.Errorf("run %d %w; correct it, or write the file again with run --json", i+1, err)
		}
		if run.Checked() {
			run.SetChecks(run.Checks)
		}
		run.settleCost()
		run.settleArithmetic()
		run.settleProjection()
	}
	return record.Runs, nil
}

func notAResult(why string) error {
	return fmt.Errorf("not a result file: %s; run --json FILE writes one", why)
}

func explain(err error, content []byte, schema int) error {
	line := func(offset int64) int { return 1 + bytes.Count(content[:offset], []byte("\n")) }
	trimmed := bytes.TrimSpace(content)
	syntax, malformed := errors.AsType[*json.SyntaxError](err)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case len(trimmed) == 0:
		return notAResult("it is empty")
	case trimmed[0] != '{':
		return notAResult("it does not hold a JSON object")
	case malformed && errors.Is(json.NewDecoder(bytes.NewReader(content)).Decode(new(struct{})), io.ErrUnexpectedEOF):
		return errors.New("cut short, so not a whole result file; copy it again")
	case malformed:
		return notAResult(fmt.Sprintf("its JSON is broken on line %d (%v)", line(syntax.Offset), err))
	case schema < 1 && (mistyped == nil || mistyped.Field != "schema"):
		return notAResult(`it needs "schema": 1 and a list of "runs"`)
	case mistyped != nil:
		return notAResult(fmt.Sprintf("%s on line %d cannot be this %s", mistyped.Field, line(mistyped.Offset), mistyped.Value))
	}
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("the time %q is not in the form 2026-12-25T11:30:00Z; correct it, or leave started out", bad.Value)
	}
	return notAResult(err.Error())
}

// check refuses what would turn into a wrong ratio or cost, or could not be written again.
func (r *Run) check() error {
	_, badTime := r.Started.MarshalJSON()
	switch {
	case badTime != nil:
		return errors.New("has an impossible time in started")
	case r.ID == "" && r.Name == "" && r.Config == engine.Config{} && r.Seconds == engine.Seconds{} && cmp.Or(r.SamplesPerSecond, r.TokensPerSecond) == nil:
		return errors.New("is not a result: it has no id, name, config, seconds or samples_per_second")
	case !slices.Contains([]engine.Status{engine.Finished, engine.Stopped, engine.Diverged, engine.Failed}, r.Status):
		return fmt.Errorf("has the status %q, which is not finished, stopped, diverged or failed", r.Status)
	case r.SamplesPerSecond != nil && *r.SamplesPerSecond < 0:
		return errors.New("has a negative samples_per_second")
	case number.Value(r.StepsPerSecond) < 0:
		return errors.New("has a negative steps_per_second")
	case number.Value(r.FLOPsPerSecond) < 0 || number.Value(r.MFUPercent) < 0 || number.Value(r.SkippedSteps) < 0:
		return errors.New("has a negative flops_per_second, mfu_percent or skipped_steps")
	case number.Value(r.TokensPerSecond) < 0 || number.Value(r.BandwidthPercent) < 0 || r.Config.TokensPerSample < 0:
		return errors.New("has a negative tokens_per_second, bandwidth_percent or config.tokens_per_sample")
	case min(r.Seconds.Total, r.Seconds.Setup, r.Seconds.Train, r.Seconds.Eval) < 0:
		return errors.New("has negative seconds")
	case r.Cost != nil && r.Cost.PerHour < 0:
		return errors.New("has a negative cost.per_hour")
	case r.Cost != nil && (number.Value(r.Cost.Run) < 0 || number.Value(r.Cost.PerMillionSamples) < 0 || r.CostPerMillion() < 0):
		return errors.New("has a negative cost")
	case r.TestAccuracy != nil && (*r.TestAccuracy < 0 || *r.TestAccuracy > 1):
		return fmt.Errorf("has the test_accuracy %g, which is not a share from 0 to 1", *r.TestAccuracy)
	}
	return nil
}
