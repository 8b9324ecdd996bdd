package report

import (
	"encoding/json"
	"time"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

type jsonWinner struct {
	Lane string `json:"lane"`
	Name string `json:"name"`
	Text string `json:"text"`
}

type jsonGrid struct {
	Machines       []string    `json:"machines"`
	Configurations []string    `json:"configurations"`
	Lanes          [][]*string `json:"lanes"`
}

// asJSON is a result record of the runs, with the comparison beside them. So compare can read it again.
func asJSON(c compare.Comparison) []byte {
	document := struct {
		Schema   int              `json:"schema"`
		Answer   []string         `json:"answer"`
		Lanes    []map[string]any `json:"lanes"`
		Fastest  *jsonWinner      `json:"fastest"`
		Cheapest *jsonWinner      `json:"cheapest"`
		Grid     *jsonGrid        `json:"grid"`
		Notes    []compare.Note   `json:"notes"`
		Runs     []any            `json:"runs"`
	}{
		Schema: result.Schema, Answer: Answer(c), Lanes: []map[string]any{}, Fastest: winner(c, c.Fastest), Cheapest: winner(c, c.Cheapest),
		Grid: gridOfLetters(c), Notes: append([]compare.Note{}, c.Notes...), Runs: []any{},
	}
	for i := range c.Lanes {
		lane := map[string]any{}
		for _, f := range fields(c, i) {
			if lane[f.key] = f.value; f.value == "" || f.value == lines("") {
				lane[f.key] = nil
			}
		}
		document.Lanes = append(document.Lanes, lane)
	}
	for _, run := range c.Runs() {
		document.Runs = append(document.Runs, withoutMadeUpZeros(run))
	}
	encoded, err := json.MarshalIndent(document, "", " ")
	if err != nil {
		panic(err) // every figure in a run or a field is finite or nil
	}
	return append(text.SafeJSON(encoded), '\n')
}

func winner(c compare.Comparison, w *compare.Winner) *jsonWinner {
	if w == nil {
		return nil
	}
	return &jsonWinner{Lane: c.Lanes[w.Lane].Letter, Name: c.Lanes[w.Lane].First().Name, Text: w.Text}
}

func gridOfLetters(c compare.Comparison) *jsonGrid {
	if c.Grid == nil {
		return nil
	}
	grid := &jsonGrid{Machines: c.Grid.Machines, Configurations: c.Grid.Configurations}
	for _, indexes := range c.Grid.Lanes {
		row := make([]*string, len(indexes))
		for i, index := range indexes {
			if index >= 0 {
				row[i] = &c.Lanes[index].Letter
			}
		}
		grid.Lanes = append(grid.Lanes, row)
	}
	return grid
}

// withoutMadeUpZeros keeps what a sparse record left out from coming back as 0.
func withoutMadeUpZeros(run result.Run) any {
	if run.Measured() {
		return run
	}
	return struct {
		result.Run
		Started time.Time                  `json:"started,omitzero"`
		Config  map[string]json.RawMessage `json:"config"`
		Data    map[string]json.RawMessage `json:"data"`
		Machine map[string]json.RawMessage `json:"machine"`
		Host    map[string]json.RawMessage `json:"host"`
		Seconds map[string]json.RawMessage `json:"seconds"`
		Steps   int64                      `json:"steps,omitzero"`
		Samples int64                      `json:"samples,omitzero"`
	}{run, run.Started, nulled(run.Config), nulled(run.Data), nulled(run.Machine), nulled(run.Host), nulled(run.Seconds), run.Steps, run.Samples}
}

// nulled returns a struct's members, with null for each that is 0 or empty text.
func nulled(object any) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	encoded, _ := json.Marshal(object)
	_ = json.Unmarshal(encoded, &members)
	for key, value := range members {
		if string(value) == "0" || string(value) == `""` {
			members[key] = nil
		}
	}
	return members
}
