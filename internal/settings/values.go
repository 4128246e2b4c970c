package settings

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
)

// Size returns a flag value for a positive number of bytes, such as 16MiB.
func Size(target *int, initial int) pflag.Value {
	*target = initial
	return (*size)(target)
}

type size int

func (s *size) Type() string   { return "size" }
func (s *size) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "") }

func (s *size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n == 0 || n > math.MaxInt {
		return errors.New("write a positive size, such as 65536, 512KiB or 16MiB")
	}
	*s = size(n)
	return nil
}

// Timeout returns a flag value for a positive duration, such as 10s.
func Timeout(target *time.Duration, initial time.Duration) pflag.Value {
	*target = initial
	return (*timeout)(target)
}

type timeout time.Duration

func (t *timeout) Type() string   { return "duration" }
func (t *timeout) String() string { return time.Duration(*t).String() }

func (t *timeout) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("write a positive duration with its unit, such as 500ms or 10s")
	}
	*t = timeout(d)
	return nil
}

// Secrets returns a repeatable flag value for comma-separated items that may hold
// passwords. It takes any text, since a flag's error repeats the value.
func Secrets(target *[]string) pflag.Value { return (*secrets)(target) }

type secrets []string

func (s *secrets) Type() string   { return "strings" }
func (s *secrets) String() string { return "" }

func (s *secrets) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		*s = append(*s, strings.TrimSpace(item))
	}
	return nil
}

// These make it a [pflag.SliceValue], which a file may give as a list.
func (s *secrets) Append(item string) error     { *s = append(*s, item); return nil }
func (s *secrets) Replace(items []string) error { *s = items; return nil }
func (s *secrets) GetSlice() []string           { return *s }
