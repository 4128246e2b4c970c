// Package settings fills in flags from the environment and from a YAML file.
// Whichever sets a flag first wins, so parse the command line, then call
// [FromEnvironment], then [FromFile]. It does not know what any flag means.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"
)

// Variable returns the name of a flag's environment variable.
func Variable(flag string) string {
	return "POSTERN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// FromEnvironment sets each unset flag whose variable is not empty.
func FromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := Variable(flag.Name)
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", variable, setErr))
			}
		}
	})
	return err
}

// FromFile sets each unset flag that is a key in the file.
func FromFile(flags *pflag.FlagSet, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := fromYAML(flags, data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func fromYAML(flags *pflag.FlagSet, data []byte) error {
	pairs, err := parseMapping(data)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		key, value := pairs[0], pairs[1]
		switch flag := flags.Lookup(key.Value); {
		case flag == nil:
			err = unknownKey(flags, key.Value)
		case seen[key.Value]:
			err = fmt.Errorf("%s is given twice", key.Value)
		case !flag.Changed:
			err = set(flag, value)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", key.Line, err)
		}
		seen[key.Value] = true
	}
	return nil
}

// parseMapping returns the file's keys and values in turn.
func parseMapping(data []byte) ([]*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	switch err := decoder.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil && strings.Contains(err.Error(), "unknown anchor"):
		// The library's text would repeat the value, which may be a password.
		return nil, errors.New("a value starts with *; put it in quotes")
	case err != nil:
		return nil, err
	case !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF):
		return nil, errors.New("there is more than one YAML document; remove the --- between them")
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
		return nil, errors.New(`write one "key: value" on each line, with a space after the colon`)
	}
	return root.Content, nil
}

// set takes values as they are spelt, so that "password: 007" keeps its zeros.
func set(flag *pflag.Flag, value *yaml.Node) error {
	items := []*yaml.Node{value}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable && len(value.Content) > 0 && value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode || item.Value == "" && item.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0 {
			return fmt.Errorf("%s needs a plain value; put it in quotes if it starts with punctuation", flag.Name)
		}
		if err := flag.Value.Set(item.Value); err != nil {
			return fmt.Errorf("%s: %w", flag.Name, err)
		}
	}
	flag.Changed = true
	return nil
}

func unknownKey(flags *pflag.FlagSet, key string) error {
	if name := Nearest(flags, key); name != "" {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, name)
	}
	return fmt.Errorf("unknown key %q; the keys are the flags that --help lists, without the leading dashes", key)
}

// Nearest returns the flag that a misspelt name probably stands for, or "".
func Nearest(flags *pflag.FlagSet, name string) (nearest string) {
	name = strings.TrimLeft(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "-")
	least := max(2, len(name)/3) + 1
	flags.VisitAll(func(flag *pflag.Flag) {
		if distance := levenshtein.ComputeDistance(name, flag.Name); distance < least {
			nearest, least = flag.Name, distance
		}
	})
	return nearest
}
