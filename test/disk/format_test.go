package disk_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"postern"
	"postern/broker"
	"postern/broker/mqtt/wire"
	"postern/broker/store/vfs"
	"postern/internal/servertest"
)

// versionAt is where a record's header has the format version.
const versionAt = 3

// TestPresentFormatHasASample fails when the version changes, or a kind of record
// is added, until -write-sample has made one more directory in testdata. Those
// that are there must never change.
func TestPresentFormatHasASample(t *testing.T) {
	fresh := cmp.Or(*writeSample, filepath.Join(t.TempDir(), "sample"))
	makeSample(t, fresh)
	version := filesIn(t, fresh)["manifest"][versionAt]
	samples, _ := filepath.Glob(fmt.Sprintf("testdata/format-%d*/*", version))
	var stored []byte
	for _, name := range samples {
		data, err := os.ReadFile(name)
		check(t, err)
		stored = append(stored, data...)
	}
	catalog, err := os.ReadFile("../../broker/catalog.go")
	check(t, err)
	kinds := regexp.MustCompile(`\w+(Record|Lane) += "(.+)"`).FindAllSubmatch(catalog, -1)
	for _, kind := range kinds {
		inKey, inLaneName := fmt.Sprintf(`%s "`, kind[2]), fmt.Sprintf("kindS\x00\x00\x00%c%s", len(kind[2]), kind[2])
		if !bytes.Contains(stored, []byte(map[string]string{"Record": inKey, "Lane": inLaneName}[string(kind[1])])) {
			t.Errorf("no sample of format %d has a %s", version, kind[0])
		}
	}
	if len(kinds) == 0 {
		t.Error("the catalog names no kinds")
	}
}

func copyOf(t *testing.T, sample string) string {
	directory := t.TempDir()
	check(t, os.CopyFS(directory, os.DirFS(sample)))
	return directory
}

func TestSamplesAreReadWhole(t *testing.T) {
	samples, _ := filepath.Glob("testdata/format-*")
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for _, sample := range samples {
		for name, prepare := range map[string]func(*testing.T, string) string{"as it is": copyOf, "saved by a check": savedByCheck} {
			t.Run(filepath.Base(sample)+"/"+name, func(t *testing.T) {
				server := start(t, sampleConfig(prepare(t, sample)))
				expectAccess(t, server.Broker())
				expectQueues(t, server)
				expectMQTT(t, server)
			})
		}
	}
}

func savedByCheck(t *testing.T, sample string) string {
	from, err := vfs.OpenDir(copyOf(t, sample))
	check(t, err)
	saved := t.TempDir()
	to, err := vfs.OpenDir(saved)
	check(t, err)
	report, err := broker.Check(from.ReadOnly(), to, nil)
	check(t, errors.Join(err, from.Close(), to.Close()))
	equal(t, len(report.Losses), 0)
	return saved
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func expectAccess(t *testing.T, b *broker.Broker) {
	check(t, b.Authenticate("ann", "secret", false))
	user, _ := b.User("ann")
	equal(t, []any{user.Tags, user.Limits}, []any{sampleUser.Tags, sampleUser.Limits})
	equal(t, b.VHostSpecs("shop"), []broker.VHostSpec{sampleVHost})
	equal(t, slices.Contains(b.Permissions(), samplePermission), true)
	equal(t, slices.Contains(b.TopicPermissions(), sampleTopicPermission), true)
	equal(t, fmt.Sprint(b.OperatorPolicies("shop")[0].Definition, b.Policies("/")[0].Definition), "map[max-length:5] map[message-ttl:0]")
	colour, _ := b.GlobalParameter("colour")
	equal(t, colour, `"green"`)
}

// drain expects a queue to hold these bodies, and waits for them if it must.
func (s session) drain(queue string, want ...string) (last *broker.Event) {
	s.t.Helper()
	var got []string
	for deadline := time.Now().Add(patience); ; {
		switch e := s.get(queue, true); {
		case e != nil:
			got, last = append(got, string(e.Message.Body())), e
		case len(got) < len(want) && time.Now().Before(deadline):
			time.Sleep(10 * time.Millisecond)
		case !slices.Equal(got, want):
			s.t.Fatalf("%s holds %q, want %q", queue, got, want)
		default:
			return last
		}
	}
}

func header(e *broker.Event, name string) any {
	properties, _ := e.Message.Properties().Decode()
	value, _ := properties.Headers.Get(name)
	return value
}

func expectQueues(t *testing.T, server *servertest.Server) {
	s, b := openSession(t, server), server.Broker()
	s.send("amq.direct", "on", "newly routed", 0, broker.PublishOptions{})
	s.drain("plain", "first", "second", "in the log", "newly routed")
	s.drain("copy", "in the log", "newly routed")
	equal(t, b.Queue("/", "deleted"), nil)
	equal(t, header(s.drain("priority", "high", "low"), "colour"), any("green"))
	equal(t, header(s.drain("quorum", "came back twice"), "x-delivery-count"), any(int64(2)))
	equal(t, header(s.drain(broker.ParkedQueue, "parked"), "x-parked-queue"), any("dying"))
	s.drain("older", "than its policy")
	s.send("", "keyed", "once", 0, broker.PublishOptions{Once: sampleClaim})
	s.drain("keyed", "once")
	s.drain("delayed", "now due")
	equal(t, []int{b.Totals().Delayed, b.Totals().Outbox}, []int{1, 1})
	s.put("from", "shovelled")
	s.drain("to", "shovelled")
	s.drain("wills", "gone")
}

func expectMQTT(t *testing.T, server *servertest.Server) {
	publisher, subscriber := connectMQTT(t, server, wire.Connect{ClientID: "publisher"}), connectMQTT(t, server, wire.Connect{ClientID: "subscriber"})
	equal(t, publisher.sessionPresent && subscriber.sessionPresent, true)
	expect := func(payload string) wire.Publish {
		t.Helper()
		p, err := subscriber.receive()
		check(t, err)
		equal(t, string(p.Payload), payload)
		return p
	}
	equal(t, expect("in flight").Duplicate, true)
	check(t, publisher.publish(wire.Publish{QoS: 2, ID: 2, Duplicate: true, Topic: []byte("news/1"), Payload: []byte("in flight")}))
	for _, topic := range []string{"news/2", "jobs"} { // The repeat would come before them.
		check(t, publisher.publish(wire.Publish{QoS: 1, ID: 3, Topic: []byte(topic), Payload: []byte(topic)}))
		expect(topic)
	}
	check(t, subscriber.subscribe("state", 1))
	equal(t, expect("retained").Retain, true)
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	directory := copyOf(t, "testdata/format-1")
	before := filesIn(t, directory)
	manifest := before["manifest"]
	manifest[versionAt], manifest[len(manifest)/2+versionAt] = 200, 200
	check(t, os.WriteFile(filepath.Join(directory, "manifest"), manifest, 0o600))

	_, startErr := postern.Start(postern.Config{DataDir: directory, HTTP: []string{"127.0.0.1:0"}})
	data, err := vfs.OpenDir(directory)
	check(t, err)
	defer data.Close()
	_, checkErr := broker.Check(data, nil, nil)
	for _, err := range []error{startErr, checkErr} {
		if err == nil || !strings.Contains(err.Error(), "format version 200") || !strings.Contains(err.Error(), "use a newer Postern") {
			t.Errorf("got %v", err)
		}
	}
	equal(t, maps.EqualFunc(filesIn(t, directory), before, bytes.Equal), true)
}
