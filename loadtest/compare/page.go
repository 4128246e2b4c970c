//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The report stands between these lines of a page.
const (
	pageStart = "<!-- Written by make bench. -->\n"
	pageEnd   = "<!-- End of what make bench writes. -->\n"
)

// updatePage replaces the lines of the rows that were run, and redraws the chart.
func updatePage(path string, found report) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), pageStart)
	old, after, ok := strings.Cut(rest, pageEnd)
	if !ok {
		return fmt.Errorf("%s lacks the lines %q and %q", path, pageStart, pageEnd)
	}
	found.ratios, found.costs = found.ratios.over(old, len(ratioHeading)), found.costs.over(old, len(costHeading))
	chart := strings.TrimSuffix(path, filepath.Ext(path)) + ".svg"
	picture := fmt.Sprintf("![The ratios of the first table, as bars](%s)\n\n", filepath.Base(chart))
	return errors.Join(
		os.WriteFile(path, fmt.Append(nil, before, pageStart, picture, found, pageEnd, after), 0o644),
		os.WriteFile(chart, drawChart(found.ratios), 0o644))
}

// over returns lines for every row: its own, or else those of this width in the old text.
func (t table) over(old string, width int) (merged table) {
	var earlier table
	for line := range strings.Lines(old) {
		if cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "| "), " |\n"), " | "); len(cells) == width {
			earlier = append(earlier, cells)
		}
	}
	for _, r := range rows() {
		lines := t.of(r.id)
		if len(lines) == 0 {
			lines = earlier.of(r.id)
		}
		merged = append(merged, lines...)
	}
	return merged
}

func (t table) of(id string) table {
	return slices.DeleteFunc(slices.Clone(t), func(cells []string) bool { return cells[0] != id })
}
