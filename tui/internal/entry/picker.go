package entry

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// maxEntries keeps a folder of a million images quick. Any path can still be typed.
const maxEntries = 20_000

// Picker is a path being typed, above the entries that could complete it.
type Picker struct {
	path *Text
	// extension is that of the files to offer. With none, any file or folder can be picked.
	extension string
	asked     *string
	listing   listing
	selected  int
}

// listing is a folder's entries, of which the folders come first and end in a slash.
type listing struct {
	folder string
	names  []string
	err    error
}

// NewPicker starts at a path or, if given a mere name, in the working folder. Call Update next.
func NewPicker(path, extension string) *Picker {
	if !strings.Contains(path, "/") {
		path = ""
	}
	return &Picker{path: NewText(path), extension: extension}
}

// Update takes in a listing or a paste, and asks for the listing that the path needs.
func (p *Picker) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case listing:
		if msg.folder == *cmp.Or(p.asked, new(string)) {
			p.listing = msg
		}
	case tea.PasteMsg:
		p.path.Insert(msg.Content)
	}
	folder, _ := filepath.Split(p.path.String())
	if p.asked != nil && *p.asked == folder {
		return nil
	}
	p.asked, p.listing = &folder, listing{}
	return func() tea.Msg { return list(folder, p.extension) }
}

func list(folder, extension string) listing {
	path := Expand(cmp.Or(folder, "./"))
	file, err := os.Open(path)
	if err != nil {
		return listing{folder: folder, err: err}
	}
	defer file.Close()
	entries, err := file.ReadDir(maxEntries)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	var folders, files []string
	for _, entry := range entries {
		isFolder := entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err := os.Stat(path + entry.Name())
			isFolder = err == nil && info.IsDir()
		}
		if isFolder {
			folders = append(folders, entry.Name()+"/")
		} else if strings.HasSuffix(strings.ToLower(entry.Name()), extension) {
			files = append(files, entry.Name())
		}
	}
	slices.Sort(folders)
	slices.Sort(files)
	return listing{folder, append(folders, files...), err}
}

// Expand spells out ~, as a shell would have.
func Expand(path string) string {
	if home := os.Getenv("HOME"); home != "" && strings.HasPrefix(path+"/", "~/") {
		return home + path[1:]
	}
	return path
}

// thisFolder is the entry that picks the folder being listed.
const thisFolder = "./"

// matches returns the entries that begin as the path ends.
func (p *Picker) matches() []string {
	_, start := filepath.Split(p.path.String())
	var names []string
	if start == "" && p.extension == "" {
		names = append(names, thisFolder)
	}
	for _, name := range p.listing.names {
		if strings.HasPrefix(name, start) && (start != "" || name[0] != '.') {
			if strings.TrimSuffix(name, "/") == start {
				names = slices.Insert(names, 0, name)
			} else {
				names = append(names, name)
			}
		}
	}
	return names
}

// choice is the path of the selected entry or, with none, the path as typed.
func (p *Picker) choice() string {
	matches := p.matches()
	if len(matches) == 0 {
		return p.path.String()
	}
	folder, _ := filepath.Split(p.path.String())
	if name := matches[min(p.selected, len(matches)-1)]; name != thisFolder {
		return folder + name
	}
	return cmp.Or(folder, thisFolder)
}

func (p *Picker) goTo(path string) tea.Cmd {
	p.path, p.selected = NewText(path), 0
	return p.Update(nil)
}

func (p *Picker) up() tea.Cmd {
	folder, start := filepath.Split(p.path.String())
	if start == "" {
		folder = strings.TrimSuffix(filepath.Join(Expand(folder), ".."), "/") + "/"
	}
	return p.goTo(strings.TrimPrefix(folder, thisFolder))
}

// Keys takes every key.
func (p *Picker) Keys(accept func(string) tea.Cmd, cancel func()) keys.Table {
	pick := func() tea.Cmd {
		path := p.choice()
		if strings.HasSuffix(path, "/") && p.extension != "" {
			return p.goTo(path)
		}
		if path = Expand(path); path != "" && !filepath.IsAbs(path) {
			return accept("./" + filepath.Clean(path)) // a bare name could be a built-in one
		}
		return accept(strings.TrimSuffix(path, "/"))
	}
	move := keys.Vertical("select", "", func(rows int) { p.selected = max(min(p.selected+rows, len(p.matches())-1), 0) })
	move.Keys = "up down pgup pgdown"
	return keys.Table{
		move,
		{Keys: "right tab", Label: "→", Hint: "open", Do: keys.Run(func() tea.Cmd { return p.goTo(p.choice()) })},
		{Keys: "left", Label: "←", Hint: "up", Do: keys.Run(p.up)},
		{Keys: "enter", Hint: "pick", Do: keys.Run(pick)},
		{Keys: "esc", Hint: "cancel", Do: keys.Call(cancel)},
		{Do: func(key tea.KeyPressMsg) tea.Cmd {
			p.path.press(key)
			return p.goTo(p.path.String())
		}},
	}
}

// Draw fills a canvas with the picker.
func (p *Picker) Draw(c canvas.Canvas) {
	title, matches := "Pick a folder or a file", p.matches()
	if p.extension != "" {
		title = "Pick a " + p.extension + " file"
	}
	c = c.Panel(title, theme.Line{theme.Muted.Of("or type or paste a path")}).Inset(1, 0)
	c.CutTop(min(1+c.Height/8, 2)).Put(0, 0, append(theme.Line{theme.Muted.Of("Path  ")}, p.path.Line(c.Width-6)...)...)
	if p.listing.err != nil {
		c.Lines(canvas.Wrap(c.Width, theme.Bad.Of(p.listing.err.Error())))
		return
	}
	if len(matches) == 0 {
		c.Put(2, 0, theme.Muted.Of("nothing here matches"))
	}
	top := max(min(p.selected-c.Height/2, len(matches)-c.Height), 0)
	for y, name := range matches[top:min(top+c.Height, len(matches))] {
		line := theme.Line{theme.Plain.Of("  " + name)}
		if top+y == p.selected {
			line = theme.Line{theme.Accent.Of("▸ " + name)}
		}
		if name == thisFolder {
			line = append(line, theme.Muted.Of("  this folder, with "+text.Plural(len(p.listing.names), "item")))
		}
		c.Put(0, y, line...)
	}
}
