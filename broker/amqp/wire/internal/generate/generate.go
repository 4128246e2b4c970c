// Package main turns the table of AMQP methods in the working directory into Go.
// It writes only boilerplate: every rule of the encoding is in package wire.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"
	"text/template"
)

const (
	tableFile  = "methods.txt"
	outputFile = "methods_gen.go"
)

//go:embed methods.tmpl
var layout string

// kinds maps the table's types to a Go type and its zero value. The encoder
// and the decoder each have a method named after the type.
var kinds = map[string]struct{ goType, zero string }{
	"bit":   {"bool", "false"},
	"u8":    {"uint8", "0"},
	"u16":   {"uint16", "0"},
	"u32":   {"uint32", "0"},
	"u64":   {"uint64", "0"},
	"id":    {"ID", "0"},
	"short": {"string", `""`},
	"long":  {"string", `""`},
	"text":  {"string", `""`},
	"table": {"message.Table", "nil"},
}

type method struct {
	Name, GoName  string
	Class, Number string
	Fields        []field
}

type field struct {
	Name, Kind, GoType, Zero string
	Reserved                 bool
}

func main() {
	table, err := os.ReadFile(tableFile)
	if err != nil {
		log.Fatal(err)
	}
	source, err := generate(string(table))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(outputFile, source, 0o644); err != nil {
		log.Fatal(err)
	}
}

func generate(table string) ([]byte, error) {
	methods, err := parse(table)
	if err != nil {
		return nil, err
	}
	var source bytes.Buffer
	if err := template.Must(template.New("").Parse(layout)).Execute(&source, methods); err != nil {
		return nil, err
	}
	return format.Source(source.Bytes())
}

func parse(table string) (methods []method, _ error) {
	var className, classNumber string
	for line := range strings.Lines(table) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || line[0] == '#':
		case len(words) == 1:
			return nil, fmt.Errorf("%q needs both a name and a number", words[0])
		case line[0] != ' ':
			className, classNumber = words[0], words[1]
		default:
			m := method{Name: className + "." + words[1], Class: classNumber, Number: words[0]}
			m.GoName = goName(m.Name)
			for _, word := range words[2:] {
				name, kindName, _ := strings.Cut(word, ":")
				kind, ok := kinds[kindName]
				if !ok {
					return nil, fmt.Errorf("%s: %q has no known type", m.Name, word)
				}
				m.Fields = append(m.Fields, field{name, kindName, kind.goType, kind.zero, name == "_"})
			}
			methods = append(methods, m)
		}
	}
	return methods, nil
}

// goName turns queue.declare-ok into QueueDeclareOK.
func goName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' })
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
		if word == "ok" {
			words[i] = "OK"
		}
	}
	return strings.Join(words, "")
}
