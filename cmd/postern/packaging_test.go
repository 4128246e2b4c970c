package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"postern/internal/settings"
)

func TestPackagedSettingsLoadWithEveryExampleUncommented(t *testing.T) {
	file, err := os.ReadFile("../../packaging/deb/postern.yaml")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "postern.yaml")
	if err := os.WriteFile(path, regexp.MustCompile(`(?m)^#(\w)`).ReplaceAll(file, []byte("$1")), 0o600); err != nil {
		t.Fatal(err)
	}
	var options serveOptions
	if err := settings.FromFile(options.flags(), path); err != nil || len(options.Upstream.URLs) != 3 {
		t.Errorf("%v; the upstreams are %q", err, options.Upstream.URLs)
	}
}
