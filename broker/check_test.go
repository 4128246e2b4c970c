package broker_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker"
	"postern/broker/store"
	"postern/broker/store/vfs/lossy"
)

// flipWhere flips a bit of the first place in a file of this kind that holds text.
func (f *fixture) flipWhere(kind, text string) (name string) {
	f.t.Helper()
	names, _ := f.disk.List()
	for _, name := range names {
		file, _ := f.disk.Open(name)
		data, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<30))
		if at := bytes.Index(data, []byte(text)); at >= 0 && strings.Contains(name, kind) {
			_, err := file.WriteAt([]byte{data[at] ^ 1}, int64(at))
			f.must(err)
			return name
		}
	}
	f.t.Fatalf("no %s holds %q", kind, text)
	return ""
}

// salvage checks the disk, and goes on with what could be saved.
func (f *fixture) salvage(damagedFile string) (store.Loss, *client) {
	f.t.Helper()
	saved := lossy.New()
	f.disk.Inject(func(op, name string) error {
		if !slices.Contains([]string{"list", "open", "stat", "read"}, op) {
			f.t.Errorf("the check did %s %s", op, name)
		}
		return nil
	})
	report, err := broker.Check(f.disk, saved, nil)
	f.must(err)
	if len(report.Losses) != 1 || !strings.Contains(report.Losses[0].Err.Error(), damagedFile+" is damaged at offset") {
		f.t.Fatalf("the report is %+v, want one loss in %s", report, damagedFile)
	}
	f.disk = saved
	f.open()
	return report.Losses[0], f.connect("guest", "/")
}

func TestCheckSavesAllButADamagedBlock(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(200)
		c.queue("q")
		c.put("q", bodies...)
		f.must(f.Close())
		if report, err := broker.Check(f.disk, nil, nil); err != nil || report.Messages != 200 || len(report.Losses) > 0 {
			t.Fatalf("an intact directory gave %+v, %v", report, err)
		}
		loss, c := f.salvage(f.flipWhere("segment", bodies[100]))
		got := bodiesOf(c.drain("q"))
		if loss.Lane != "queue 'q' in vhost '/'" || len(got)+int(loss.Messages) != 200 || loss.Messages > 10 ||
			slices.Contains(got, bodies[100]) || !slices.IsSorted(got) {
			t.Errorf("%d messages were saved, and the loss is %+v", len(got), loss)
		}
	})
}

func TestCheckSavesWhatFollowsADamagedCommit(t *testing.T) {
	for damaged, want := range map[string]map[string][]string{
		"second":    {"q": {"first", "third"}},
		"first":     {"postern.salvaged.0": {"second", "third"}}, // Its commit made the lane.
		`queue "/"`: {"q": {"first", "second", "third"}},
	} {
		withBroker(t, func(f *fixture, c *client) {
			c.queue("q")
			c.bind("amq.direct", "key", "q")
			c.put("q", "first", "second", "third")
			f.disk = f.disk.CutPower(rand.New(rand.NewPCG(1, 1)))
			_ = f.Close()
			name := f.flipWhere("log", damaged)
			if _, err := broker.Open(broker.Config{FS: f.disk}); err == nil || !strings.Contains(err.Error(), name+" is damaged at offset") {
				t.Fatalf("opening gave %v", err)
			}
			f.salvage(name)
			for queue, bodies := range want {
				f.expect(f.restart().drain(queue), bodies...)
			}
		})
	}
}

func TestCheckSavesMessagesWhoseDefinitionsAreLost(t *testing.T) {
	for _, kind := range []string{"values", "manifest"} {
		withBroker(t, func(f *fixture, c *client) {
			c.queue("precious")
			c.put("precious", "kept")
			f.must(f.Close())
			_, c = f.salvage(f.flipWhere(kind, "precious"))
			f.expect(c.drain("precious"), "kept")
		})
	}
}

// A busyWriter has the broker do work between the writes of a backup.
type busyWriter struct {
	bytes.Buffer
	work func()
}

func (w *busyWriter) Write(p []byte) (int, error) {
	w.work()
	return w.Buffer.Write(p)
}

func TestBackupIsOfOneMoment(t *testing.T) {
	withBroker(t, func(f *fixture, c *client) {
		bodies := numbered(300)
		c.queue("q")
		c.put("q", bodies...)
		archive := &busyWriter{work: func() {
			c.takeAll("q")
			c.put("q", numbered(150)...)
			c.queue("later")
			f.pass(3 * time.Second)
		}}
		f.must(f.Backup(archive))
		f.must(f.Close())

		if err := store.Unpack(bytes.NewReader(archive.Bytes()[:archive.Len()/2]), lossy.New()); err == nil {
			t.Error("half a backup was unpacked")
		}
		f.disk = lossy.New()
		f.must(store.Unpack(archive, f.disk))
		c = f.cutPower()
		if f.expect(c.drain("q"), bodies...); c.exists("later") {
			t.Error("the backup has a queue that came after it began")
		}
	})
}
