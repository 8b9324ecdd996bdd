// Package words shortens names and messages for the console.
package words

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/theme"
)

// CPU is the name of the device that is no GPU.
const CPU = "cpu"

// Sentence makes one of an error's message.
func Sentence(message string) string {
	if message == "" {
		return ""
	}
	_, size := utf8.DecodeRuneInString(message)
	return strings.ToUpper(message[:size]) + strings.TrimSuffix(message[size:], ".") + "."
}

var aside = regexp.MustCompile(` \([^()]*: [^()]*\)`)

// Brief leaves out the system's own words, which a message quotes in brackets.
func Brief(message string) string { return aside.ReplaceAllString(message, "") }

// ShortPath keeps the end of a long path, which says the most.
func ShortPath(path string) string {
	if len(path) > 24 && strings.Count(path, "/") > 1 {
		return "…/" + filepath.Base(path)
	}
	return path
}

var port = regexp.MustCompile(`:\d{1,5}$`)

// ShortHost gives up a long destination's user, and then the end of its address. It keeps the port, which may be all that differs.
func ShortHost(host string) string {
	const most = 16
	if host = theme.Safe(host); ansi.StringWidth(host) > most {
		host = strings.TrimPrefix(host[strings.LastIndex(host, "@")+1:], "ssh://")
	}
	end := port.FindString(host)
	return ansi.Truncate(strings.TrimSuffix(host, end), most-len(end), "…") + end
}

// ShortModel leaves the maker out of a GPU's name.
func ShortModel(gpu string) string {
	return strings.TrimPrefix(strings.TrimPrefix(gpu, "NVIDIA "), "GeForce ")
}

// Price spells what was typed for --price. Each host's own stay as they are.
func Price(typed, currency string) string {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(typed, "$"), 64)
	if err != nil {
		return typed
	}
	return text.Cost(amount, cmp.Or(currency, result.DefaultCurrency)) + " an hour"
}
