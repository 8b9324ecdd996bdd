package series

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const stamp = "2024-01-31 10:%02d:00"

func TestSpellingsGiveOneTable(t *testing.T) {
	g := room()
	clean := g.csv()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(g.join("\t"))
	fromR := g.prepend("date", stamp).prepend("", `"%d"`)
	padded := g.mapRows(func(_ int, row []string) []string { return []string{` " ` + strings.Join(row, `" , "`) + `" `} })
	logged := g.prepend("RECORD", "70%02d").prepend("TIMESTAMP", stamp)
	want := mustRead(t, clean, "state")
	for name, file := range map[string]struct{ text, label string }{
		"no header":               {g[1:].csv(), "4"},
		"title, no header":        {"Room 4\n\n" + g[1:].csv(), "column 4"},
		"pandas, no names":        {"0,1,2,3\n" + g[1:].csv(), "3"},
		"numbers as names":        {"400,410,425,state\n" + g[1:].csv(), "state"},
		"NumPy":                   {"# " + clean, "STATE "},
		"BOM":                     {"\ufeff" + g[1:].csv(), "4"},
		"UTF-16":                  {utf16, "state"},
		"Latin-1":                 {g.set(1, 1, "\xb0C").csv(), "state"},
		"CRLF":                    {strings.ReplaceAll(clean, "\n", "\r\n"), "state"},
		"CR":                      {strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r")), "state"},
		"blank rows":              {strings.ReplaceAll(clean, "\n", "\n \n,,,\n"), "state"},
		"titles":                  {"\"Lab\" report, 5\" pipe\nRate,100\nRoom,4,,\nInside,,Outside,\n" + clean, "state"},
		"sep line":                {"sep=|\n" + g.join("|"), "state"},
		"trailing separators":     {strings.ReplaceAll(clean, "\n", ",,\n"), "state"},
		"trailing, rows only":     {g[:1].csv() + strings.ReplaceAll(g[1:].csv(), "\n", ",\n"), "state"},
		"quoted and padded":       {padded.csv(), "state"},
		"decimal commas":          {g.decimalCommas().join(";"), "state"},
		"the same, no header":     {g.decimalCommas()[1:].join(";"), "4"},
		"1.234 among 20,5":        {g.thousands("%s.%s").decimalCommas().join(";"), "state"},
		"1,234 among 20.5":        {g.thousands(`"%s,%s"`).csv(), "state"},
		"1,234.00":                {g.thousands("%s,%s.00").join("\t"), "state"},
		"1 234":                   {g.thousands("%s\u00a0%s").csv(), "state"},
		"exponents":               {g.thousands("%s.%se+3").csv(), "state"},
		"typeset minus":           {strings.ReplaceAll(clean, "-", "−"), "state"},
		"labels with points":      {g.set(2, 4, "0.0").set(3, 4, "-0").set(5, 4, `"1"`).set(6, 4, "1.0").csv(), "state"},
		"NUL padding":             {g.set(2, 4, "0\x00").csv(), "state"},
		"dates and text":          {g.prepend("when", stamp).prepend("note", "\"a, \"\"b\"\"\nc%d\"").csv(), "state"},
		"text with a number":      {g.prepend("part", "A%d").set(9, 1, "123").csv(), "state"},
		"serial dates":            {g.prepend("Date", "45000.%02d").csv(), "state"},
		"write.csv":               {fromR.csv(), "state"},
		"write.table":             {fromR.csv()[1:], "state"},
		"write.table, saved":      {strings.Replace(fromR.csv()[1:], "\n", ",\n", 1), "state"},
		"R, header lost":          {fromR[1:].csv(), "6"},
		"a row of units":          {g[:1].csv() + "C,lx,ppm,-\n" + g[1:].csv(), "state"},
		"TOA5":                    {`"TOA5","Site","CR1000","E1","Std.32","CPU:a.CR1","Sig","Min"` + "\n" + logged[:1].csv() + "TS,RN,C,lx,ppm,\n,,Avg,Avg,Smp,Smp\n" + logged[1:].csv(), "state"},
		"joined logs":             {"Room 4\n" + g[:9].csv() + "\ufeffRoom 4\n" + g[:1].csv() + g[9:].csv(), "state"},
		"runs of spaces":          {"# " + strings.ReplaceAll(g.join("   "), "\n", " \n  "), "state"},
		"bars":                    {g.join("|"), "state"},
		"a mark ends each row":    {strings.ReplaceAll(g[1:].csv(), "\n", ";\n"), "4"},
		"cut before a cell":       {clean + "20.5,3", "state"},
		"cut within quotes":       {g.prepend("when", `"`+stamp+`"`).csv() + `"2024-01-3`, "state"},
		"cut before the label":    {clean + "20.5,3,-1,", "state"},
		"1_234":                   {g.thousands("%s_%s").csv(), "state"},
		"Unix time":               {g.prepend("when", "17000001%02d").csv(), "state"},
		"nanoseconds, no header":  {g.prepend("", "50%02d000000000")[1:].csv(), "5"},
		"seconds, no header":      {g.prepend("", "0.%02d")[1:].csv(), "5"},
		"20240131":                {g.prepend("d", "%d").mapColumn(0, func(i int, _ string) string { return fmt.Sprint(20240101 + i/28*100 + i%28) }).csv(), "state"},
		"elapsed, newest first":   {g.prepend("elapsedTime (ms)", "-%d0").csv(), "state"},
		"year and hour":           {g.prepend("hour", "%d").prepend("Year", "20%02d").csv(), "state"},
		"a counter that restarts": {g.prepend("Sample No.", "%d").mapColumn(0, func(i int, _ string) string { return fmt.Sprint(i % 25) }).csv(), "state"},
		"millis, no header":       {g.prepend("", "%d").mapColumn(0, func(i int, _ string) string { return fmt.Sprint(i * 52 / 5) })[1:].csv(), "5"},
		"a clock not yet set":     {g.prepend("at", "17000001%02d").set(2, 1, "0").csv(), "state"},
		"time in each trial":      {g.prepend("time", "%d").mapColumn(0, func(i int, _ string) string { return fmt.Sprint(i % 15 * 20) }).csv(), "state"},
		"T in even steps":         {g.prepend("T", "%d.5").csv(), "state"},
		"202401311200":            {g.prepend("at", "2024013112%02d").csv(), "state"},
		"spaces, decimal commas":  {g.decimalCommas().mapColumn(1, func(_ int, cell string) string { return cell + ",0" }).mapColumn(2, func(_ int, cell string) string { return cell + ",0" }).join("  "), "state"},
		"pandas, twice":           {g.prepend("Unnamed: 0", "%d").prepend("", "%d").csv(), "state"},
	} {
		if got, err := read(t, file.text, file.label); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !sameContent(got, want) {
			t.Errorf("%s: got another table, of %q without %q", name, got.Columns, got.LeftOut)
		}
	}
}

func TestFaultsAreLocated(t *testing.T) {
	g := room()
	for _, word := range []string{"NA", "NaN", "inf", "n/a", "#DIV/0!", "warm", "0x10", "1e999", "-"} {
		_, err := read(t, g.set(2, 2, word).csv(), "state")
		wantError(t, err, fmt.Sprintf("line 2, column 2 (light): %q", word))
		_, err = read(t, g.set(2, 2, word)[1:].csv(), "4")
		wantError(t, err, fmt.Sprintf("line 1, column 2: %q", word))
		mostly := g.mapColumn(1, func(int, string) string { return word }).set(9, 2, "5")
		_, err = read(t, mostly.csv(), "state")
		wantError(t, err, "line 2, column 2 (light)")
	}
	whole := g.mapColumn(0, func(i int, _ string) string { return fmt.Sprint(i % 7) })
	for want, text := range map[string]string{
		"line 9, column 3 (gas): the cell is empty":        g.set(9, 3, "").set(12, 1, "").csv(),
		"line 17, column 1 (heat)":                         strings.ReplaceAll(g.set(9, 1, "").csv(), "\n", "\r\n\r\n"),
		"line 23 opens a quote":                            g.set(23, 4, `"1`).set(31, 4, `0"`).csv(),
		"line 3 opens a quote":                             g.set(3, 1, `"20`).set(4, 1, `21"`).csv(),
		"line 2 opens a quote":                             g.set(2, 4, `"1`).join(";"),
		`line 9, column 4 (state): "1"" has a stray quote`: g.set(9, 4, `1"`).csv(),
		"line 5 has 5 fields":                              g.set(5, 2, "1,234").csv(),
		"has 4 names, but the rows":                        g.mapColumn(0, func(int, string) string { return "20,5" }).csv(),
		"line 30 opens a quote":                            g.prepend("note", "n%d").set(30, 1, `"open`).csv(),
		"line 8 opens a quote":                             g.prepend("note", `"n%d"`).set(8, 1, `"open`).csv(),
		"line 1 has 5 words":                               g.set(1, 1, "heat (C)").join("  "),
		"row of totals":                                    g.prepend("when", stamp).csv() + "Total,1,2,3,1\n",
		`line 5, column 2 (light): "1.137" is ambiguous`:   whole.thousands("%s.%s").join(";"),
		`line 5, column 2 (light): "1,137" is ambiguous`:   whole.thousands(`"%s,%s"`).csv(),
		`line 7, column 1 (heat): "20,125" is ambiguous`:   g.set(7, 1, "20,125").join(";"),
		`line 7, column 1 (heat): "20,5" has a decimal`:    g.set(7, 1, "20,5").join(";"),
		"line 6, column 4 (state): the label is empty":     g.set(6, 4, "").csv(),
		`line 6, column 4 (state): "NA" is not a class`:    g.set(6, 4, "NA").csv(),
		"one class":                                         g.mapColumn(3, func(int, string) string { return "on" }).csv(),
		"40 different values":                               g.mapColumn(3, func(i int, _ string) string { return fmt.Sprint(i) }).csv(),
		"one of heat, light, gas, mode":                     g.set(1, 4, "mode").csv(),
		"columns 1 and 4 are both named":                    g.set(1, 1, "State").csv(),
		"4 rows of data, but a labelled window takes 4, so": g[:5].csv(),
		"it is empty":                                       "\n",
		"no rows of numbers":                                g[:1].csv(),
		"limit is 4096":                                     strings.Repeat("1,", 5000),
		"limit of 1 MiB":                                    strings.Repeat("x", 1<<20+1),
	} {
		_, err := read(t, text, "state")
		wantError(t, err, want)
	}
	_, err := read(t, g.csv()+strings.Repeat(`"`+strings.Repeat("x", 1<<19)+"\n\",", 9), "state")
	wantError(t, err, "line 42 is longer than the limit of 4 MiB")
	_, err = read(t, "NA,NA,NA,0\n"+g[1:].csv(), "4")
	wantError(t, err, `line 1, column 1: "NA"`)
}

func TestALabelThatIsCutShortIsNoClass(t *testing.T) {
	g := room().mapColumn(3, func(i int, _ string) string { return []string{"idle", "busy"}[i%2] })
	if s := mustRead(t, g.csv()+"20,1,2,bu", "state"); !sameContent(s, mustRead(t, g.csv(), "state")) || !strings.Contains(s.Notes[0], "last line, 42, is cut short") {
		t.Errorf("got %q, with %q", s.Classes, s.Notes)
	}
}

func TestAClassOfOneRowIsNoted(t *testing.T) {
	g := slices.Concat(room(), room()[1:], room()[1:]).mapColumn(3, func(i int, _ string) string { return []string{"idle", "busy"}[i%2] })
	if notes := mustRead(t, g.set(7, 4, "bsuy").csv(), "state").Notes; len(notes) != 1 || !strings.Contains(notes[0], `line 7 alone has the class "bsuy"`) {
		t.Errorf("got %q", notes)
	}
}

func TestReadingsThatRiseAreNotTime(t *testing.T) {
	g := room().prepend("level", "%d").prepend("response time", "%d").mapColumn(0, func(i int, _ string) string { return fmt.Sprint(i * 7 % 5) })
	if s := mustRead(t, g.prepend("lakh", `"1,23,4%02d"`).csv(), "state"); len(s.Columns) != 6 {
		t.Errorf("it left out %q", s.LeftOut)
	}
}

func TestReadingsWithTheLookOfTimeAreKept(t *testing.T) {
	warming := func(i int) float64 { return 90 - 70*math.Exp(-float64(i)/9) }
	for name, reading := range map[string]func(i int) float64{
		"T":                 warming,
		"t_2":               warming,
		"gpu_clock":         warming,
		"exposure time":     func(i int) float64 { return float64(10 + i/20*5) },
		"level above datum": func(i int) float64 { return float64(i * 7 % 5) },
		"memory used":       func(i int) float64 { return 1e9 + float64(i/15)*1e8 },
		"bytes sent":        func(i int) float64 { return 5e9 + float64(i*i)*1e6 },
	} {
		g := room().prepend(name, "%d").mapColumn(0, func(i int, _ string) string { return fmt.Sprintf("%.2f", reading(i)) })
		if s := mustRead(t, g.csv(), "state"); s.Columns[0] != name {
			t.Errorf("it left out %q", s.LeftOut)
		}
	}
}

func TestASharpIsNoEndMark(t *testing.T) {
	g := room().mapColumn(3, func(i int, _ string) string { return []string{"C#", "F#", "C"}[i%3] })
	if s := mustRead(t, g.csv(), "state"); !slices.Equal(s.Classes, []string{"C", "C#", "F#"}) {
		t.Errorf("got %q", s.Classes)
	}
}

func TestUnreadableFiles(t *testing.T) {
	huge := write(t, room().csv())
	if err := os.Truncate(huge, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{huge: "limit is 2 GiB", t.TempDir(): "is a directory", huge + "x": "no such file"} {
		_, err := Read(t.Context(), path, Options{Config: short})
		wantError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, write(t, room().csv()), Options{Config: short}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestReport(t *testing.T) {
	text := room().set(1, 1, "\x1b[2J\xb0C").prepend("note", "n%d").prepend("when", stamp).prepend("", "%d").csv()
	s := mustRead(t, text, "state")
	want := []LeftOut{{"column 1", "row names"}, {"when", "dates or times"}, {"note", `text, such as "n1" on line 2`}, {"state", "the label"}}
	if !slices.Equal(s.LeftOut, want) || !slices.Equal(s.Columns, []string{`\x1b[2J\xb0C`, "light", "gas"}) ||
		!slices.Equal(s.Files, []File{{"room.csv", int64(len(text))}}) || len(s.Notes) != 0 {
		t.Errorf("got %q without %q from %v, with %q", s.Columns, s.LeftOut, s.Files, s.Notes)
	}
	threeDecimals := room().mapColumn(0, func(i int, _ string) string { return fmt.Sprintf("20,%03d", i) })
	if notes := mustRead(t, threeDecimals.join(";"), "state").Notes; len(notes) != 1 || !strings.Contains(notes[0], `line 2, column 1 (heat): "20,001"`) {
		t.Errorf("got %q", notes)
	}
}

func TestReadingsAreNotLeftOutQuietly(t *testing.T) {
	for _, g := range []grid{
		room().mapColumn(0, func(_ int, cell string) string { return cell + " °C" }),
		room().mapColumn(0, func(_ int, cell string) string { return "$" + cell }),
		room().mapColumn(0, func(int, string) string { return `"20.5,"` }),
		room().mapColumn(0, func(int, string) string { return "NA" }),
		room().mapColumn(0, func(int, string) string { return "" }),
		room().mapColumn(0, func(i int, _ string) string { return fmt.Sprint("fault ", i) }).set(9, 1, "20"),
	} {
		if notes := mustRead(t, g.csv(), "state").Notes; len(notes) != 1 || !strings.Contains(notes[0], "heat is left out") {
			t.Errorf("got %q for %q", notes, g[1][0])
		}
	}
}

func TestClassesSortNaturally(t *testing.T) {
	spellings := []string{"run 10", "Run 2", "10", "é", "run 2", "-1.50", "e\u0301", "9", "run 2."}
	g := room().mapColumn(3, func(i int, _ string) string { return spellings[i%len(spellings)] })
	s := mustRead(t, g.csv(), "state")
	if want := []string{"-1.5", "9", "10", "é", "Run 2", "run 10"}; !slices.Equal(s.Classes, want) || !slices.Equal(s.Train.Labels[:6], []int32{4, 0, 3, 1, 4, 5}) {
		t.Errorf("got %q and %v", s.Classes, s.Train.Labels)
	}
}

func TestAnyEditGivesATableOrAMessage(t *testing.T) {
	path := write(t, "")
	pieces := rapid.SampledFrom([]string{"", ",", ";", "\t", `"`, "\n", "\r", ".", "e", "-", "NA", "\x1b", "\xff", "1e38", "sep=;\n"})
	rapid.Check(t, func(r *rapid.T) {
		text := room()[:rapid.IntRange(1, 12).Draw(r, "rows")].csv()
		for range rapid.IntRange(0, 6).Draw(r, "edits") {
			from := rapid.IntRange(0, len(text)).Draw(r, "from")
			text = text[:from] + pieces.Draw(r, "piece") + text[min(len(text), from+rapid.IntRange(0, 8).Draw(r, "cut")):]
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			r.Fatal(err)
		}
		s, err := Read(t.Context(), path, Options{Config: short, LabelColumn: rapid.SampledFrom([]string{"", "state", "1"}).Draw(r, "label")})
		if strings.ContainsRune(fmt.Sprint(s, err), 0x1b) {
			r.Fatalf("an escape passed through: %q", fmt.Sprint(s, err))
		}
		if err == nil && slices.ContainsFunc(s.Values, func(v float32) bool { return math.IsNaN(float64(v - v)) }) {
			r.Fatalf("got %v", s.Values)
		}
	})
}

func TestPublishedFiles(t *testing.T) {
	folder := os.Getenv("GPUBENCH_TEST_DATA")
	if folder == "" {
		t.Skip("set GPUBENCH_TEST_DATA to a folder with sensor/*.csv")
	}
	path := func(name string) string { return filepath.Join(folder, "sensor", name+".csv") }
	s, err := Read(t.Context(), path("occupancy_datatraining"), Options{Config: sensor, LabelColumn: "occupancy", TestPath: path("occupancy_datatest")})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(s.Columns, []string{"Temperature", "Humidity", "Light", "CO2", "HumidityRatio"}) ||
		len(s.Train.Starts) != 8143-159 || len(s.Test.Starts) != 2665-159 {
		t.Errorf("got %q, %d and %d windows", s.Columns, len(s.Train.Starts), len(s.Test.Starts))
	}
	if s, err = Read(t.Context(), path("appliances_testing"), Options{Config: sensor}); err != nil {
		t.Fatal(err)
	}
	if s.Width != 29 || len(s.LeftOut) != 3 {
		t.Errorf("got %q without %q", s.Columns, s.LeftOut)
	}
}
