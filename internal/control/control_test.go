package control

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSocketIsPrivateHoweverLongItsPath(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("long", 60)} {
		directory := filepath.Join(t.TempDir(), name)
		path := filepath.Join(directory, SocketName)
		must(t, os.Mkdir(directory, 0o755))
		must(t, os.WriteFile(path, []byte("left behind"), 0o666))

		listener, err := Listen(directory)
		must(t, err)
		info, err := os.Stat(path)
		if must(t, err); info.Mode() != fs.ModeSocket|0o600 {
			t.Errorf("the mode is %v", info.Mode())
		}
		connection, err := Dial(t.Context(), directory)
		must(t, err)
		must(t, connection.Close())

		must(t, listener.Close())
		if left, _ := os.ReadDir(directory); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
