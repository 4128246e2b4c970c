package ctl

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// A call is one run of a verb.
type call struct {
	ctx context.Context
	*Console
	api   *api
	flags *pflag.FlagSet
	// named has the arguments under their names in the usage, in lower case, and the vhost.
	named map[string]string
	// rest has those of a last name that ends in "...".
	rest    []string
	header  http.Header
	timeout time.Duration
}

// A row is a JSON object.
type row = map[string]any

func (c *call) option(name string) string { return c.flags.Lookup(name).Value.String() }

func (c *call) is(name string) bool { return c.option(name) == "true" }

// number returns an option's value in a form that goes into JSON as a number.
func (c *call) number(name string) json.Number { return json.Number(c.option(name)) }

var placeholder = regexp.MustCompile(`\{\w+\}`)

// fill replaces each {name} with that argument, as encode writes it.
func (c *call) fill(template string, encode func(name, value string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		name := strings.Trim(match, "{}")
		return encode(name, c.named[name])
	})
}

// say tells a person what has happened.
func (c *call) say(template string) {
	c.notef("%s", c.fill(template, func(_, value string) string { return `"` + printable(value) + `"` }))
}

// open takes a request such as "DELETE /users/{user}".
func (c *call) open(request string, content io.Reader) (io.ReadCloser, error) {
	method, template, _ := strings.Cut(request, " ")
	var subjects []string
	var empty string
	path := c.fill(template, func(name, value string) string {
		subjects = append(subjects, fmt.Sprintf("%s %q", name, value))
		if value == "" && name == "exchange" {
			return "amq.default"
		} else if value == "" { // The path would name all of them.
			empty = name
		}
		return url.PathEscape(value)
	})
	if empty != "" {
		return nil, fmt.Errorf("the %s is empty; give its name", empty)
	}
	answer, err := c.api.open(c.ctx, method, path, c.header, content)
	if isAbsence(err) && subjects != nil {
		return nil, absence{err, subjects}
	}
	return answer, err
}

type absence struct {
	error
	subjects []string
}

func (a absence) Error() string { return "not found: " + strings.Join(a.subjects, ", ") }
func (a absence) Unwrap() error { return a.error }

// do sends body as JSON, and decodes the answer. Either may be nil.
func (c *call) do(request string, body row, answer any) (err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	response, err := c.open(request, bytes.NewReader(content))
	if err != nil {
		return err
	}
	defer response.Close()
	if answer == nil {
		return nil
	}
	if err := decode(response, answer); err != nil {
		return fmt.Errorf("the answer is not the management API's: %w", err)
	}
	return nil
}

// get is do for reading.
func get[T any](c *call, path string) (answer T, err error) {
	err = c.do("GET "+path, nil, &answer)
	return answer, err
}
