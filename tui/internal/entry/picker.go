package entry

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"charm.land/bubbles/v2/filepicker"
	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// maxSought keeps typing quick in a folder of a million images. Any path can still be typed.
const maxSought = 5000

// Picker is a path being typed, above a file picker that follows it.
type Picker struct {
	path *Text
	// extensions are those of the files to offer. With none, any file or folder can be picked.
	extensions []string
	files      filepicker.Model
	err        error
	// match is the path of the entry under the cursor, if it completes what was typed.
	match string
}

// listed is the file picker's own message, or why a folder cannot be read, which it would not tell.
type listed struct {
	folder  string
	entries tea.Msg
	err     error
}

// NewPicker starts at a path or, if given a mere name, in the working folder. The extensions have spaces between them. Call Update next.
func NewPicker(path, extensions string) *Picker {
	if !strings.Contains(path, "/") {
		path = ""
	}
	return &Picker{path: NewText(path), extensions: strings.Fields(extensions)}
}

func (p *Picker) takesAny() bool { return len(p.extensions) == 0 }

func (p *Picker) offers(name string) bool {
	return p.takesAny() || slices.Contains(p.extensions, strings.ToLower(filepath.Ext(name)))
}

// Update takes a listing, a key or a paste, and asks for the listing that the path needs.
func (p *Picker) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case listed:
		if msg.folder == p.files.CurrentDirectory {
			p.files, _ = p.files.Update(msg.entries)
			p.err = msg.err
		}
	case tea.PasteMsg:
		p.path.Update(tea.PasteMsg{Content: strings.Trim(msg.Content, "\r\n")})
	case tea.KeyPressMsg, nil:
		p.path.Update(msg)
	default:
		return nil
	}
	folder, start := filepath.Split(p.path.Value())
	if folder = Expand(cmp.Or(folder, "./")); folder != p.files.CurrentDirectory || p.files.ShowHidden != strings.HasPrefix(start, ".") {
		return p.list(folder, strings.HasPrefix(start, "."))
	}
	p.seek(start)
	return nil
}

func (p *Picker) list(folder string, hidden bool) tea.Cmd {
	height := p.files.Height()
	p.files, p.err, p.match = filepicker.New(), nil, ""
	p.files.CurrentDirectory, p.files.ShowHidden, p.files.ShowPermissions, p.files.ShowSize = folder, hidden, false, false
	p.files.AutoHeight = false
	p.files.SetHeight(max(height, 1))
	slashed := theme.Plain.Transform(func(name string) string { return theme.Safe(name) + "/" })
	p.files.Styles = filepicker.Styles{Directory: slashed, File: theme.Plain, Symlink: theme.Plain, Selected: theme.Plain}
	read := p.files.Init()
	return func() tea.Msg {
		opened, err := os.OpenFile(folder, syscall.O_DIRECTORY, 0)
		if err != nil {
			return listed{folder: folder, err: err}
		}
		return listed{folder, read(), opened.Close()}
	}
}

// seek puts the cursor on the first entry that begins as the path ends.
func (p *Picker) seek(start string) {
	p.match = ""
	p.files, _ = p.files.Update(tea.KeyPressMsg{Code: 'g', Text: "g"})
	if start == "" && p.takesAny() { // the choice is the folder itself
		return
	}
	for i, before := 0, ""; i < maxSought && p.files.HighlightedPath() != before; i++ {
		if before = p.files.HighlightedPath(); strings.HasPrefix(filepath.Base(before), start) {
			p.match = before
			return
		}
		p.files, _ = p.files.Update(tea.KeyPressMsg{Code: tea.KeyDown})
	}
}

// move takes the cursor, and the path with it, to another entry.
func (p *Picker) move(pressed keys.Input) tea.Cmd {
	if p.match != "" {
		p.files, _ = p.files.Update(pressed)
	}
	if p.match = p.files.HighlightedPath(); p.match != "" {
		p.path = NewText(p.match)
	}
	return nil
}

func (p *Picker) goTo(folder string) tea.Cmd {
	p.path = NewText(strings.TrimPrefix(strings.TrimSuffix(filepath.Clean(folder), "/")+"/", "./"))
	return p.Update(nil)
}

// Keys takes every key.
func (p *Picker) Keys(accept func(string) tea.Cmd, cancel func()) keys.Table {
	choice := cmp.Or(p.match, Expand(p.path.Value()), ".")
	open := func() tea.Cmd {
		if !p.takesAny() && p.offers(choice) {
			return nil
		}
		return p.goTo(choice)
	}
	choose := func() tea.Cmd {
		switch {
		case !p.offers(choice):
			return open()
		case filepath.IsAbs(choice):
			return accept(filepath.Clean(choice))
		}
		return accept("./" + filepath.Clean(choice)) // a bare name could be a built-in one
	}
	return keys.Table{
		keys.On("up down pgup pgdown", "select", "", p.move).As("↑↓"),
		keys.On("right tab", "open", "", keys.Run(open)).As("→"),
		keys.On("left", "up", "", keys.Run(func() tea.Cmd { return p.goTo(p.files.CurrentDirectory + "..") })).As("←"),
		keys.On("enter", "pick", "", keys.Run(choose)),
		keys.On("esc", "cancel", "", keys.Call(cancel)),
		keys.Rest(func(pressed keys.Input) tea.Cmd { return p.Update(pressed) }),
	}
}

// View shows the picker in a panel.
func (p *Picker) View(width, height int) string {
	title := "Pick a folder or a file"
	if !p.takesAny() {
		title = "Pick a " + strings.Join(p.extensions, " or ") + " file"
	}
	path := func(width, _ int) string { return theme.Muted.Render("Path  ") + p.path.Line(width-6) }
	body := layout.Rows(layout.Fixed(min(1+height/10, 2), path), layout.Share(1, p.entries))
	return layout.Box(title, body, theme.Muted.Render("or type or paste a path"))(width, height)
}

// entries styles the file picker's lines here, since it prints the target of a link as it is.
func (p *Picker) entries(width, height int) string {
	if p.err != nil {
		return layout.Wrap(width, theme.Bad.Render(p.err.Error()))
	}
	if p.files.Height() != height {
		p.files.SetHeight(height)
		p.files, _ = p.files.Update(tea.WindowSizeMsg{}) // which makes it fill a new height
	}
	lines := strings.Split(strings.TrimRight(p.files.View(), "\n "), "\n")
	for i, line := range lines {
		name, atCursor := strings.CutPrefix(line, p.files.Cursor)
		if atCursor && isFolder(p.files.HighlightedPath()) { // which the file picker tells only of the other entries
			name += "/"
		}
		style, mark := theme.Muted, " "
		if atCursor && p.match != "" {
			style, mark = theme.Accent, "▸"
		} else if strings.HasSuffix(name, "/") || p.offers(name) {
			style = theme.Plain
		}
		lines[i] = style.Render(mark + " " + strings.TrimLeft(name, " "))
	}
	return strings.Join(lines, "\n")
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
