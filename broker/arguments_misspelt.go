package broker

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.uber.org/zap"

	"postern/message"
)

// likelyMeant returns the known argument that an unknown one resembles, or "".
func likelyMeant(known []argument, unknown string) (meant string) {
	const maxTypos = 2
	bare := func(name string) string {
		return strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "x-")
	}
	best := maxTypos + 1
	for _, a := range known {
		if a.name == unknown {
			return ""
		}
		if distance := levenshtein.ComputeDistance(bare(a.name), bare(unknown)); distance < best {
			meant, best = a.name, distance
		}
	}
	return meant
}

// misspellings warns of each unknown argument that resembles a known one.
func misspellings(known []argument, arguments message.Table) (warnings []Warning) {
	const mostLookedAt = 32 // Comparing is slow, and others wait.
	for _, field := range arguments[:min(len(arguments), mostLookedAt)] {
		if meant := likelyMeant(known, field.Name); meant != "" {
			warnings = append(warnings, Warning{WarnMisspelt, fmt.Sprintf("The argument %q has no effect. Did you mean %q?", field.Name, meant)})
		}
	}
	return warnings
}

func (b *Broker) warn(r resource, warnings []Warning) {
	for _, w := range warnings {
		b.log.Warn("an argument looks misspelt", zap.String("vhost", r.vhost), zap.String(r.kind, r.name), zap.String("advice", w.Text))
	}
}
