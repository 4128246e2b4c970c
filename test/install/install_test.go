//go:build integration

package install

import (
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"postern/internal/version"
)

var checkout = must(filepath.Abs("../.."))

// followReadme takes its first block to install, its second to serve, and the rest for another shell.
func followReadme(s *shell) {
	if found := s.run("command -v postern"); !strings.HasPrefix(found, s.home) {
		s.Fatalf("postern is %s, which this test did not install", found)
	}
	if line := s.run("postern version"); !strings.HasPrefix(line, "postern "+version.Number+" (") {
		s.Errorf("the version is %s", line)
	}
	blocks := scripts("README.md", "")
	if len(blocks) < 3 || !promisedLine.MatchString(blocks[2]) {
		s.Fatalf("the quick start ends in no message: %q", blocks)
	}
	s.serve(blocks[1])
	for _, block := range blocks[2:] {
		s.follow(block)
	}
	s.follow("postern consume --idle 100ms hello")
	if page := s.run("curl --fail --silent http://localhost:15672/"); !strings.Contains(page, "<title>") {
		s.Errorf("the dashboard is %.200s", page)
	}
}

// The clone has only what is committed.
func TestClone(t *testing.T) {
	s := newShell(t)
	s.export("URL", "file://"+checkout)
	s.run(`git config --global safe.directory '*' && git clone --quiet --depth 1 "$URL" postern`)
	s.dir = filepath.Join(s.home, "postern")
	s.follow(scripts("README.md", "")[0])
	followReadme(s)
	if changes := s.run("git status --short"); changes != "" {
		t.Errorf("the quick start leaves files that git does not ignore:\n%s", changes)
	}
}

func TestReleaseFiles(t *testing.T) {
	builder := newShell(t)
	dist := builder.home + "/dist"
	builder.dir = checkout
	builder.run(`git config --global safe.directory '*' && make dist DIST=~/dist TARGETS=linux/amd64`)
	unpackDeb := func(s *shell) { s.run("dpkg-deb --extract " + dist + "/postern_" + version.Number + "_amd64.deb ~") }

	t.Run("tarball", func(t *testing.T) {
		s := newShell(t)
		s.run("cp " + dist + "/* .")
		s.run(scripts("docs/installing.md", "## From a tarball")[0])
		followReadme(s)
	})
	t.Run("deb", func(t *testing.T) {
		s := newShell(t)
		unpackDeb(s)
		followReadme(s)
	})
	t.Run("service", func(t *testing.T) {
		s := newShell(t)
		unpackDeb(s)
		runUnit(s)
	})
}

// runUnit does systemd's part, with the home directory for the root.
func runUnit(s *shell) {
	unit := read(s.home, "usr/lib/systemd/system/postern.service")
	setting := func(name string) string {
		return regexp.MustCompile("(?m)^" + name + "=(.*)").FindStringSubmatch(unit)[1]
	}
	notices := must(net.ListenPacket("unixgram", s.home+"/notify"))
	defer notices.Close()
	s.env = append(s.env, setting("Environment"), "POSTERN_PASSWORD=first", "POSTERN_DATA_DIR=data", "NOTIFY_SOCKET="+s.home+"/notify")
	s.serve(strings.ReplaceAll(" "+setting("ExecStart"), " /", " ~/"))

	_ = notices.SetDeadline(time.Now().Add(time.Minute))
	notice := make([]byte, 64)
	if n, _, err := notices.ReadFrom(notice); string(notice[:n]) != "READY=1" {
		s.Errorf("systemd was told %q, %v", notice[:n], err)
	}
	s.follow(`postern publish --declare hello hi && postern consume --count 1 hello
postern ctl list_users | grep -ow -e admin -e guest
# => hi
# => admin
`)
}
