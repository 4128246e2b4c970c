package mqtt_test

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/broker/mqtt"
)

// A script is a conversation, to be run in each version for which it names the
// statements that it checks, or says "-". Its lines, or parts between ";", are:
//
//	a> PACKET              client a sends it; a CONNECT opens a new socket
//	a< PACKET              that is what a has received next
//	a connects ...         CONNECT with a's name for its id, and a new session
//	a resumes ...          the same, and the session is present
//	a subscribes F OPTS    SUBSCRIBE, and the SUBACK that grants its QoS
//	a publishes T BODY ... PUBLISH, and all its acknowledgements
//	a ends REASON          the server says so, if it can, and closes
//	a refused REASON CODE  a CONNACK of version 5 or, if there is a code, before; then closed
//	a closed, a idle, a drops
//	wait 5s, restart, crash
//
// A line that starts with "3:" or "5:" is for those versions only. In the end,
// nothing may be left unread.
type script struct {
	name   string
	v3, v5 string
	text   string
	config mqtt.Config
}

func runScripts(t *testing.T, scripts []script) {
	for _, s := range scripts {
		for version, statements := range map[byte]string{4: s.v3, 5: s.v5} {
			if statements != "" {
				t.Run(s.name+map[byte]string{4: "/3.1.1", 5: "/5"}[version], func(t *testing.T) {
					t.Log(statements)
					withServer(t, version, s.config, func(f *fixture) { f.run(s.text) })
				})
			}
		}
	}
}

func (f *fixture) run(text string) {
	f.t.Helper()
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if only, rest, found := strings.Cut(line, ": "); found && len(only) == 1 {
			if line = rest; (only == "5") != (f.version == 5) {
				continue
			}
		}
		for step := range strings.SplitSeq(line, ";") {
			if words := strings.Fields(step); len(words) > 0 {
				f.line = line
				f.step(words[0], words[1:])
			}
		}
	}
	for name := range f.clients {
		f.line = "the end"
		f.step(name, []string{"idle"})
	}
}

func (f *fixture) step(first string, words []string) {
	f.t.Helper()
	name := strings.TrimRight(first, "<>")
	switch first {
	case "wait":
		pause, err := time.ParseDuration(words[0])
		f.must(err)
		f.wait(pause)
	case "restart":
		f.stop()
		f.start()
	case "crash":
		f.crash()
	case name + ">":
		if words[0] == "CONNECT" || f.clients[name] == nil {
			f.dial(name)
		}
		f.clients[name].send(encode(f.version, words))
	case name + "<":
		f.expect(name, words...)
	default:
		f.act(name, words[0], words[1:])
	}
}

func (f *fixture) expect(name string, words ...string) {
	f.t.Helper()
	if got, want := f.clients[name].next(), encode(f.version, words); !bytes.Equal(withoutText(f.version, got), want) {
		f.t.Fatalf("at %q, %s got\n%.300q, not\n%.300q", f.line, name, got, want)
	}
}

func (f *fixture) act(name, verb string, words []string) {
	f.t.Helper()
	say := func(words ...string) { f.t.Helper(); f.step(name+">", words) }
	c := f.clients[name]
	switch verb {
	case "connects", "resumes":
		say(append([]string{"CONNECT", "client=" + name}, words...)...)
		f.expect(name, "CONNACK", "0", "limits", map[string]string{"resumes": "present"}[verb])
	case "subscribes":
		say(slices.Concat([]string{"SUBSCRIBE", "id=9"}, words)...)
		f.expect(name, "SUBACK", "id=9", string(rune('0'+number(words[1])&3)))
	case "publishes":
		f.publish(name, words)
	case "ends":
		if f.version == 5 {
			f.expect(name, "DISCONNECT", words[0], "why")
		}
		f.act(name, "closed", nil)
	case "refused":
		if f.version == 5 {
			f.expect(name, "CONNACK", words[0], "why")
		} else if len(words) > 1 {
			f.expect(name, "CONNACK", words[1])
		}
		f.act(name, "closed", nil)
	case "closed", "idle":
		if packet := c.next(); packet != nil || verb == "closed" && !c.closed.Load() {
			f.t.Fatalf("at %q, %s is not %s: it got %.300q", f.line, name, verb, packet)
		}
	case "drops":
		_ = c.socket.Close()
		f.wait(0)
	default:
		f.t.Fatalf("there is no verb %q", verb)
	}
}

// publish lets a message reach nobody.
func (f *fixture) publish(name string, words []string) {
	f.t.Helper()
	qos := "0"
	for _, word := range words {
		if level, found := strings.CutPrefix(word, "qos="); found {
			qos = level
		}
	}
	c := f.clients[name]
	c.send(encode(f.version, slices.Concat([]string{"PUBLISH"}, words, []string{"id=77"})))
	if qos == "0" {
		return
	}
	kind := map[string]string{"1": "PUBACK", "2": "PUBREC"}[qos]
	if got := c.next(); !bytes.Equal(got, encode(f.version, []string{kind, "id=77"})) && !bytes.Equal(got, encode(5, []string{kind, "id=77", "0x10"})) {
		f.t.Fatalf("at %q, %s got %s", f.line, name, cmp.Or(string(got), "no answer"))
	}
	if qos == "2" {
		f.step(name+">", []string{"PUBREL", "id=77"})
		f.expect(name, "PUBCOMP", "id=77")
	}
}
