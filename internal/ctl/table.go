package ctl

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// formats are rabbitmqctl's. A table is aligned on a terminal and otherwise has
// tabs, and a pretty_table is always aligned.
var formats = []string{"table", "pretty_table", "json", "csv"}

// A listing is a table made from a list in the API.
type listing struct {
	path string
	// note is said before it.
	note string
	// usual are the columns when none is asked for, and more are the others. Each
	// is NAME or, where the API has another name for it, NAME=PATH.IN.AN.ITEM.
	usual, more string
}

type column struct{ name, path string }

func columnsOf(text string) (columns []column) {
	for word := range strings.FieldsSeq(text) {
		name, path, renamed := strings.Cut(word, "=")
		if !renamed {
			path = name
		}
		columns = append(columns, column{name, path})
	}
	return columns
}

func namesOf(columns []column) (names []string) {
	for _, each := range columns {
		names = append(names, each.name)
	}
	return names
}

func (l *listing) names() []string { return namesOf(columnsOf(l.usual + " " + l.more)) }

// choose takes names that spaces or commas part.
func (l *listing) choose(names []string) (chosen []column, err error) {
	all := columnsOf(l.usual + " " + l.more)
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(names, " "), ",", " ")) {
		i := slices.IndexFunc(all, func(each column) bool { return each.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no column %q; choose from %s", name, strings.Join(l.names(), ", "))
		}
		chosen = append(chosen, all[i])
	}
	if chosen == nil {
		return columnsOf(l.usual), nil
	}
	return chosen, nil
}

func (l *listing) show(c *call) error {
	columns, err := l.choose(c.rest)
	if err != nil {
		return err
	}
	var paths []string
	for _, each := range columns {
		paths = append(paths, each.path)
	}
	rows, err := get[[]row](c, l.path+"?columns="+strings.Join(paths, ","))
	if err != nil {
		return err
	}
	c.say(l.note)
	c.table(columns, rows)
	return nil
}

// of returns nil for what an item does not have.
func (c column) of(item row) (value any) {
	if c.name == "source_kind" { // The API leaves out what never varies.
		return "exchange"
	}
	value = item
	for step := range strings.SplitSeq(c.path, ".") {
		parent, _ := value.(row)
		value = parent[step]
	}
	return value
}

func (c *Console) table(columns []column, rows []row) {
	if c.format == "json" {
		c.jsonTable(columns, rows)
		return
	}
	var lines [][]string
	if !c.headless && (len(rows) > 0 || c.format == "csv") {
		lines = append(lines, namesOf(columns))
	}
	for _, item := range rows {
		cells := make([]string, len(columns))
		for i, each := range columns {
			cells[i] = printable(cell(each.of(item)))
		}
		lines = append(lines, cells)
	}
	// An error in writing stays in c.out.
	var to io.Writer = c.out
	switch {
	case c.format == "csv":
		_ = csv.NewWriter(c.out).WriteAll(lines)
		return
	case c.format == "pretty_table" || c.aligned:
		aligner := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
		defer func() { _ = aligner.Flush() }()
		to = aligner
	}
	for _, cells := range lines {
		fmt.Fprintln(to, strings.Join(cells, "\t"))
	}
}

// jsonTable puts each row on a line, with its members in the order of the columns.
func (c *Console) jsonTable(columns []column, rows []row) {
	separator := ""
	fmt.Fprint(c.out, "[")
	for _, item := range rows {
		members := make([]string, len(columns))
		for i, each := range columns {
			members[i] = encode(each.name) + ":" + encode(each.of(item))
		}
		fmt.Fprintf(c.out, "%s\n{%s}", separator, strings.Join(members, ","))
		separator = ","
	}
	fmt.Fprintln(c.out, "\n]")
}

func cell(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case []any:
		cells := make([]string, len(v))
		for i, item := range v {
			cells[i] = cell(item)
		}
		return "[" + strings.Join(cells, ", ") + "]"
	}
	return encode(value)
}

func encode(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return printableJSON(bytes.TrimSpace(text.Bytes()))
}
