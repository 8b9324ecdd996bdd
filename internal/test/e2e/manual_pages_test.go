package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../../.."

// page is a Markdown file, by its path in the repository.
type page struct{ path, text string }

var usersPages = []string{"README.md", "docs/*.md"}

func readPages(t *testing.T, patterns ...string) (pages []page) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(repository, pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, page{strings.TrimPrefix(path, repository+"/"), string(text)})
		}
	}
	return pages
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func (p page) prose() string { return fenced.ReplaceAllString(p.text, "") }

// blocks returns the page's blocks of code in a language.
func (p page) blocks(language string) (blocks []string) {
	for _, match := range fenced.FindAllStringSubmatch(p.text, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// anchors returns those that GitHub gives the page's headings.
func (p page) anchors() (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(p.prose(), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := readPages(t, append(usersPages, "docs/dev/*.md")...)
	links, linked := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`), map[string]bool{"README.md": true}
	for _, from := range pages {
		for _, link := range links.FindAllStringSubmatch(from.prose(), -1) {
			path, anchor := from.path, link[2]
			if link[1] != "" {
				path = filepath.Join(filepath.Dir(from.path), link[1])
				linked[path] = true
			}
			_, err := os.Stat(filepath.Join(repository, path))
			if err != nil || anchor != "" && !slices.ContainsFunc(pages, func(to page) bool { return to.path == path && slices.Contains(to.anchors(), anchor) }) {
				t.Errorf("%s has a broken link to %s", from.path, strings.Trim(link[0], "]()"))
			}
		}
	}
	for _, p := range pages {
		if !linked[p.path] {
			t.Errorf("no page links to %s", p.path)
		}
	}
}

func TestTheUsersPagesStayShort(t *testing.T) {
	const limit = 12000
	words := 0
	for _, p := range readPages(t, usersPages...) {
		words += len(strings.Fields(p.text))
	}
	if words >= limit {
		t.Errorf("the users' pages have %d words, and the limit is %d; move what a user seldom needs to docs/dev", words, limit)
	}
}
