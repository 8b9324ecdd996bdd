package limits

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A group is the folder of one control group.
type group string

// text returns a file's content, or "" if the group has no such file.
func (g group) text(file string) string {
	content, _ := os.ReadFile(filepath.Join(string(g), file))
	return strings.TrimSpace(string(content))
}

// number reads a file that holds one number. "max" and -1, which both mean no
// limit, are not numbers.
func (g group) number(file string) (uint64, bool) {
	return parseNumber(g.text(file))
}

// statistics reads a file of "name number" lines.
func (g group) statistics(file string) map[string]uint64 {
	values := map[string]uint64{}
	for line := range strings.Lines(g.text(file)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, ok := parseNumber(text); ok {
			values[name] = value
		}
	}
	return values
}

func parseNumber(text string) (uint64, bool) {
	value, err := strconv.ParseUint(text, 10, 64)
	return value, err == nil
}

// findGroups returns this process's group for a controller, then the ancestors
// that it can see, in the file system at root.
func findGroups(root, controller string) []group {
	self := group(filepath.Join(root, "proc/self"))
	path, fileSystem := membership(self.text("cgroup"), controller)
	var longest []group
	for line := range strings.Lines(self.text("mountinfo")) {
		// id parent device top folder options... - type source controllers
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != fileSystem {
			continue
		}
		if fileSystem == "cgroup" && !listed(kind[2], controller) {
			continue
		}
		top, folder := unescapeMount.Replace(mount[3]), unescapeMount.Replace(mount[4])
		below, err := filepath.Rel(top, path)
		if err != nil || !filepath.IsLocal(below) {
			continue
		}
		if groups := lineage(filepath.Join(root, folder), below); len(groups) > len(longest) {
			longest = groups
		}
	}
	return longest
}

var unescapeMount = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// membership finds a controller in /proc/self/cgroup. Where both versions are
// mounted, a controller that version 1 lists belongs to it.
func membership(table, controller string) (path, fileSystem string) {
	for line := range strings.Lines(table) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case listed(fields[1], controller):
			return fields[2], "cgroup"
		case fields[1] == "":
			path, fileSystem = fields[2], "cgroup2"
		}
	}
	return path, fileSystem
}

func listed(commaSeparated, name string) bool {
	return slices.Contains(strings.Split(commaSeparated, ","), name)
}

func lineage(folder, below string) []group {
	var groups []group
	for ; below != "."; below = filepath.Dir(below) {
		groups = append(groups, group(filepath.Join(folder, below)))
	}
	return append(groups, group(folder))
}
