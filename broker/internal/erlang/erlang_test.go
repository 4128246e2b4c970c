package erlang

import (
	"testing"

	"postern/message"
)

func TestTerm(t *testing.T) {
	for want, value := range map[string]any{
		"undefined":                       nil,
		"-8":                              int8(-8),
		"2.0":                             float32(2),
		"-2.25":                           -2.25,
		"{2,314}":                         message.Decimal{Scale: 2, Value: 314},
		`<<"text">>`:                      "text",
		"<<>>":                            "",
		"<<0,255>>":                       []byte{0, 255},
		"[]":                              message.Table{},
		`[{<<"a">>,array,[{bool,true}]}]`: message.Table{{Name: "a", Value: []any{true}}},
	} {
		if got := Term(value); got != want {
			t.Errorf("Term(%#v) = %s, want %s", value, got, want)
		}
	}
}
