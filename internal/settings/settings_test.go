package settings

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("data-dir", "default", "")
	flags.StringSlice("http", []string{"default"}, "")
	flags.Var(Size(new(int), 16<<20), "max-size", "")
	flags.String("password", "", "")
	flags.Var(Timeout(new(time.Duration), time.Second), "timeout", "")
	return flags
}

func describe(flags *pflag.FlagSet) string {
	var values []string
	flags.VisitAll(func(flag *pflag.Flag) { values = append(values, flag.Value.String()) })
	return strings.Join(values, " ")
}

func TestFlagBeatsEnvironmentBeatsFile(t *testing.T) {
	t.Setenv("POSTERN_DATA_DIR", "environment")
	t.Setenv("POSTERN_HTTP", "a,b")
	t.Setenv("POSTERN_PASSWORD", "")
	flags := newFlags()
	err := errors.Join(flags.Parse([]string{"--data-dir=flag"}), FromEnvironment(flags),
		fromYAML(flags, []byte("data-dir: file\nhttp: [file]\npassword: file")))
	if got := describe(flags); err != nil || got != "flag [a,b] 16MiB file 1s" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBadVariableIsNamed(t *testing.T) {
	t.Setenv("POSTERN_MAX_SIZE", "big")
	if err := FromEnvironment(newFlags()); !strings.HasPrefix(fmt.Sprint(err), "POSTERN_MAX_SIZE: ") {
		t.Errorf("got %v", err)
	}
}

var files = map[string]string{
	"":               "default [default] 16MiB  1s",
	"---\n# nothing": "default [default] 16MiB  1s",
	"\ufeffdata-dir: d\r\nhttp:\r\n  - a\r\n  - '[::1]:1'\r\n": "d [a,[::1]:1] 16MiB  1s",
	"http: off\npassword: 007\nmax-size: 65536\ntimeout: 1m":   "default [off] 64KiB 007 1m0s",
	"data-dir: &d same\npassword: *d":                          "same [default] 16MiB same 1s",

	"\ndata_dir: d":             `line 2: unknown key "data_dir"; did you mean "data-dir"?`,
	"htp: a":                    `did you mean "http"?`,
	"colour: red":               "the flags that --help lists",
	"http: a\nhttp: b":          "line 2: http is given twice",
	"http:":                     "http needs a plain value",
	"http: []":                  "http needs a plain value",
	"data-dir: [a]":             "data-dir needs a plain value",
	"password: !hunter2":        "put it in quotes",
	"password: *hunter2":        "put it in quotes",
	"password:hunter2":          "a space after the colon",
	"timeout: 10":               "with its unit",
	"max-size: 0":               "a positive size",
	"http: a\n---\ntimeout: 1s": "more than one YAML document",
}

func TestFiles(t *testing.T) {
	for file, want := range files {
		flags := newFlags()
		err := fromYAML(flags, []byte(file))
		got := describe(flags)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for file := range files {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		flags := newFlags()
		_ = flags.Set("data-dir", "flag")
		_ = fromYAML(flags, file)
		if got := describe(flags); !strings.HasPrefix(got, "flag ") {
			t.Errorf("the file overrode a flag: %s", got)
		}
	})
}
