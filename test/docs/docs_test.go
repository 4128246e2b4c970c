// Package docs_test checks that the manual's links lead somewhere.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	checkout    = os.DirFS("../..")
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func pages(patterns ...string) (found []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(checkout, pattern)
		found = append(found, matches...)
	}
	return found
}

func prose(t *testing.T, page string) string {
	text, err := fs.ReadFile(checkout, page)
	if err != nil {
		t.Fatal(err)
	}
	return fenced.ReplaceAllString(string(text), "")
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, "#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages("*.md", "docs/*.md", "examples/*.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s: there is no %s", page, target)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	text := prose(t, index)
	for _, page := range pages("docs/*.md") {
		if page != index && !strings.Contains(text, "]("+path.Base(page)+")") {
			t.Errorf("%s does not list %s", index, page)
		}
	}
}
