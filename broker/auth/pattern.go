package auth

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// A pattern reports whether a regular expression matches anywhere in a name.
type pattern func(name string) bool

// backtrackingTimeout bounds one match of a pattern that needs backtracking.
// A match that runs out of time refuses access.
const backtrackingTimeout = 100 * time.Millisecond

func matchAll(string) bool        { return true }
func matchNone(string) bool       { return false }
func matchEmpty(name string) bool { return name == "" }

// CompilePattern compiles one of RabbitMQ's PCRE expressions. Go's linear-time
// engine takes nearly all; lookaround and backreferences go to regexp2.
func CompilePattern(expression string) (func(name string) bool, error) {
	switch expression {
	case "": // RabbitMQ reads it as ^$.
		return matchEmpty, nil
	case ".*", "^.*":
		return matchAll, nil
	}
	if linear, err := regexp.Compile(expression); err == nil {
		return linear.MatchString, nil
	}
	if escape := foreignEscape(expression); escape != "" {
		return nil, fmt.Errorf("the escape %s is not supported: spell out what it stands for", escape)
	}
	backtracking, err := regexp2.Compile(expression, regexp2.RE2)
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = backtrackingTimeout
	return func(name string) bool {
		matched, err := backtracking.MatchString(name)
		return matched && err == nil
	}, nil
}

// foreignEscape returns the first escape, such as \h or \K, to which regexp2
// might silently give another meaning than PCRE does.
func foreignEscape(expression string) string {
	for i := 0; i+1 < len(expression); i++ {
		if expression[i] == '\\' {
			i++
			if strings.IndexByte("CEFHIJKLMNOQRTUVXYghijlmoquvy", expression[i]) >= 0 {
				return expression[i-1 : i+1]
			}
		}
	}
	return ""
}
