package cli

import (
	"io"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"
)

var roffSpelling = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n", "\n\\&")

// roff keeps text as text, even at the start of a line, and fit to be pasted into a shell.
func roff(text string) string { return `\&` + roffSpelling.Replace(strings.TrimSpace(text)) }

var manPage = template.Must(template.New("").Funcs(template.FuncMap{"roff": roff}).Parse(`.TH GPUBENCH-TUI 1
.SH NAME
gpubench\-tui \- train real models on NVIDIA GPUs, and see what holds them back
.SH SYNOPSIS
.B gpubench\-tui
[command] [flags]
.SH DESCRIPTION
{{roff .Help}}
{{template "details" .Node -}}
.SH COMMANDS
{{range .Children}}{{if not .Hidden -}}
.SS {{roff .Summary}}
{{roff .Help}}
{{template "details" .}}{{end}}{{end -}}
.SH SEE ALSO
The manual, in docs in the archive, or in /usr/share/doc/gpubench\-tui.
{{define "details"}}{{range .Positional -}}
.TP
\fI{{roff .Summary}}\fR
{{roff .Help}}
{{end}}{{range .Flags}}{{if not .Hidden -}}
.TP
\fB{{roff .String}}\fR
{{roff .Help}}
{{end}}{{end}}{{with .Detail -}}
.PP
.nf
{{roff .}}
.fi
{{end}}{{end}}`))

// writeManPage writes all that --help says, of every command.
func writeManPage(to io.Writer, program *kong.Application) error { return manPage.Execute(to, program) }
