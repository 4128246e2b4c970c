package mqtt_test

import (
	"testing"
)

func TestConformanceOfConnecting(t *testing.T) {
	runScripts(t, []script{
		{name: "CONNACK comes first and once", text: `
			a connects; a> PINGREQ; a< PINGRESP`,
			v3: "[MQTT-3.1.4-4] [MQTT-3.2.0-1] [MQTT-3.12.4-1]",
			v5: "[MQTT-2.2.2-1] [MQTT-3.1.4-5] [MQTT-3.2.0-1] [MQTT-3.2.0-2] [MQTT-3.2.2-1] [MQTT-3.2.2-8] [MQTT-3.12.4-1] [MQTT-4.12.0-6]"},
		{name: "CONNECT comes first and once", text: `
			a> PINGREQ; a closed
			b connects
			3: b> hex 100d 00044d515454 04 02 0000 000162
			5: b> hex 100e 00044d515454 05 02 0000 00 000162
			b ends 0x82`,
			v3: "[MQTT-3.1.0-1] [MQTT-3.1.0-2]", v5: "[MQTT-3.1.0-1] [MQTT-3.1.0-2] [MQTT-3.14.0-1]"},
		{name: "protocol name and level", text: `
			a> CONNECT client=a protocol=MQTX; a closed
			3: a> CONNECT client=a level=6; a< CONNACK 1; a closed
			3: a> CONNECT client=a level=3; a< CONNACK 1; a closed
			5: a> CONNECT client=a protocol=MQIsdp; a< hex 20020001; a closed`,
			v3: "[MQTT-3.1.2-1] [MQTT-3.1.2-2]", v5: "[MQTT-3.1.2-1] [MQTT-3.1.2-2]"},
		{name: "flags that contradict", text: `
			a> CONNECT client=a flip=1; a refused 0x81
			a> CONNECT client=a flip=4; a refused 0x81
			a> CONNECT client=a will=t:x flip=4; a refused 0x81
			a> CONNECT client=a will.qos=1; a refused 0x81
			a> CONNECT client=a will=t:x will.qos=3; a refused 0x81
			a> CONNECT client=a will.retain; a refused 0x81
			a> CONNECT client=a flip=128; a refused 0x81
			a> CONNECT client=a user=guest flip=128; a refused 0x81
			a> CONNECT client=a user=guest flip=64; a refused 0x81
			a> CONNECT client=a user=guest password=guest flip=64; a refused 0x81
			3: a> CONNECT client=a password=guest; a closed
			3: b> hex 100a 00044d515454 04 02 0000; b closed
			5: b> hex 100b 00044d515454 05 02 0000 00; b refused 0x81`,
			v3: "[MQTT-3.1.2-3] [MQTT-3.1.2-9] [MQTT-3.1.2-11] [MQTT-3.1.2-13] [MQTT-3.1.2-14] [MQTT-3.1.2-15] [MQTT-3.1.2-18] [MQTT-3.1.2-19] " +
				"[MQTT-3.1.2-20] [MQTT-3.1.2-21] [MQTT-3.1.2-22] [MQTT-3.1.3-3] [MQTT-3.1.4-1] [MQTT-3.2.2-6]",
			v5: "[MQTT-3.1.2-3] [MQTT-3.1.2-9] [MQTT-3.1.2-11] [MQTT-3.1.2-12] [MQTT-3.1.2-13] [MQTT-3.1.2-16] [MQTT-3.1.2-17] [MQTT-3.1.2-18] " +
				"[MQTT-3.1.2-19] [MQTT-3.1.3-3] [MQTT-3.1.4-1]"},
		{name: "strings", text: `
			a> CONNECT client=\xff; a refused 0x81
			a> CONNECT client=a\x00; a refused 0x81
			a> CONNECT client=a will=\xed\xa0\x80:x; a refused 0x81
			a> CONNECT client=a user=\xc0\x80 password=x; a refused 0x81
			5: a> CONNECT client=a prop=\xff:v; a refused 0x81
			5: a> CONNECT client=a prop=k:\x00; a refused 0x81
			a connects will=t:\xff\x00 user=guest password=guest`,
			v3: "[MQTT-1.5.3-1] [MQTT-1.5.3-2] [MQTT-3.1.3-1] [MQTT-3.1.3-4] [MQTT-3.1.3-10] [MQTT-3.1.3-11]",
			v5: "[MQTT-1.5.4-1] [MQTT-1.5.4-2] [MQTT-1.5.7-1] [MQTT-3.1.3-1] [MQTT-3.1.3-4] [MQTT-3.1.3-11] [MQTT-3.1.3-12]"},
		{name: "properties of CONNECT", text: `
			a> CONNECT client=a session=1 session=1; a refused 0x82
			a> CONNECT client=a receive=0; a refused 0x82
			a> CONNECT client=a size=0; a refused 0x82
			a> CONNECT client=a problems=2; a refused 0x82
			a> CONNECT client=a data=x; a refused 0x82
			a> CONNECT client=a alias=1; a refused 0x81
			a connects info=0 prop=k:1 prop=k:2`, v5: "[MQTT-3.1.2-28] [MQTT-4.13.1-1]"},
		{name: "client ids", text: `
			a connects client=0123456789abcdefghijXYZ; b connects client=x*233
			c> CONNECT client=x*234; c refused 0x85 2
			c> CONNECT client=c\n; c refused 0x85 2
			3: c> CONNECT dirty; c refused 0x85 2
			3: c connects client=; d connects client=; c> PINGREQ; c< PINGRESP`,
			v3: "[MQTT-3.1.3-5] [MQTT-3.1.3-6] [MQTT-3.1.3-7] [MQTT-3.1.3-8] [MQTT-3.1.3-9]", v5: "[MQTT-3.1.3-5] [MQTT-3.1.3-8]"},
		{name: "nothing counts after a refusal", text: `
			s connects; s subscribes # 0; k connects keep; k drops
			a> CONNECT client=k keep user=guest password=wrong will=t:x; a refused 0x86 4
			3: b> hex 1012 00044d515454 04 82 0000 000162 0003626164  3004 000174 78; b refused 0x86 4
			5: b> hex 1013 00044d515454 05 82 0000 00 000162 0003626164  3005 000174 00 78; b refused 0x86 4`,
			v3: "[MQTT-3.1.4-5] [MQTT-3.2.2-4] [MQTT-3.2.2-5]", v5: "[MQTT-3.1.4-2] [MQTT-3.1.4-6] [MQTT-3.2.2-6] [MQTT-3.2.2-7] [MQTT-4.13.2-1]"},
		{name: "no extended authentication", text: `
			a> CONNECT client=a method=SCRAM-SHA-1; a refused 0x8c
			a connects; a> AUTH; a ends 0x82
			a connects; a> AUTH flags=1; a ends 0x82`, v5: "[MQTT-3.15.1-1] [MQTT-4.12.0-1] [MQTT-4.12.0-4] [MQTT-4.12.0-7]"},
		{name: "take-over", text: `
			s connects; s subscribes t 0
			a connects will=t:gone; b connects client=a; a ends 0x8e; s< PUBLISH t gone
			c connects keep; c subscribes u 0; d resumes client=c keep; c ends 0x8e
			s publishes u x; d< PUBLISH u x`,
			v3: "[MQTT-3.1.3-2] [MQTT-3.1.4-2]", v5: "[MQTT-3.1.3-2] [MQTT-3.1.4-3] [MQTT-3.14.2-1] [MQTT-3.14.2-2] [MQTT-3.14.4-1] [MQTT-3.14.4-2]"},
		{name: "keep alive", text: `
			s connects; s subscribes t 0
			a connects alive=10 will=t:gone; wait 14s; a> PINGREQ; a< PINGRESP; wait 14999ms; a idle; s idle
			wait 1ms; a ends 0x8d; s< PUBLISH t gone
			wait 2h; s> PINGREQ; s< PINGRESP`,
			v3: "[MQTT-3.1.2-24] [MQTT-4.1.0-1] [MQTT-4.1.0-2]", v5: "[MQTT-3.1.2-22] [MQTT-3.2.2-22] [MQTT-4.1.0-1]"},
		{name: "malformed packets", text: `
			a connects; a> PINGREQ flags=1; a ends 0x81
			a connects; a> PUBACK id=1 flags=2; a ends 0x81
			a connects; a> PUBREL id=1 flags=0; a ends 0x81
			a connects; a> SUBSCRIBE id=1 t 0 flags=0; a ends 0x81
			a connects; a> UNSUBSCRIBE id=1 t flags=10; a ends 0x81
			a connects; a> DISCONNECT flags=1; a ends 0x81
			a connects; a> hex c0 8000; a ends 0x81
			a connects; a> hex 30 ffffffff7f; a ends 0x81
			a connects; a> hex c0 01 00; a ends 0x81
			a connects; a> hex 00 00; a ends 0x82
			a connects; a> SUBACK id=1 0; a ends 0x82
			a connects; a> SUBSCRIBE id=0 t 0; a ends 0x82
			a connects; a> PUBLISH t x qos=1 id=0; a ends 0x82`,
			v3: "[MQTT-2.2.2-1] [MQTT-2.2.2-2] [MQTT-2.3.1-1] [MQTT-3.6.1-1] [MQTT-3.8.1-1] [MQTT-3.10.1-1] [MQTT-3.14.1-1] [MQTT-4.8.0-1]",
			v5: "[MQTT-1.5.5-1] [MQTT-2.1.3-1] [MQTT-2.2.1-3] [MQTT-3.6.1-1] [MQTT-3.8.1-1] [MQTT-3.10.1-1] [MQTT-3.14.1-1] [MQTT-4.13.1-1]"},
		{name: "maximum packet size", text: `
			a connects size=20 receive=1; a subscribes t 2; p connects
			p publishes t x*13 qos=1; p publishes t x*13 qos=2; p publishes t x*15; p publishes t x*12 qos=1
			a< PUBLISH t x*12 qos=1 id=4
			a> SUBSCRIBE id=1 x*256 0; a< SUBACK id=1 0x8f
			a> UNSUBSCRIBE id=2 u; a< UNSUBACK id=2 0x11
			a> AUTH; a< hex e0028200; a closed
			b> CONNECT client=b size=20 user=x; b< CONNACK 0x86; b closed
			b> CONNECT client=b size=10; b< CONNACK 0x95; b closed
			b connects; b> hex 30 80808001; b ends 0x95`,
			v5: "[MQTT-3.1.2-24] [MQTT-3.1.2-25] [MQTT-3.2.2-15] [MQTT-3.2.2-19] [MQTT-3.2.2-20] [MQTT-3.9.2-1] [MQTT-3.9.2-2] " +
				"[MQTT-3.11.2-1] [MQTT-3.11.2-2] [MQTT-3.14.2-3] [MQTT-3.14.2-4]"},
		{name: "problem information", text: `
			a connects; a> SUBSCRIBE id=1 x*256 0; a< SUBACK id=1 0x8f why
			b connects problems=0; b> SUBSCRIBE id=1 x*256 0; b< SUBACK id=1 0x8f`, v5: "[MQTT-3.1.2-29]"},
	})
}

func TestConformanceOfSessions(t *testing.T) {
	runScripts(t, []script{
		{name: "a session keeps subscriptions and messages", text: `
			a connects keep; a subscribes t 2; a subscribes u 0; a> DISCONNECT; a closed
			p connects; p publishes t one qos=1; p publishes u lost qos=1; p publishes t two qos=2
			a resumes keep; a< PUBLISH t one qos=1 id=1; a< PUBLISH t two qos=2 id=32769
			p publishes u x; a< PUBLISH u x`,
			v3: "[MQTT-3.1.2-4] [MQTT-3.1.2-5] [MQTT-3.2.2-2] [MQTT-3.2.2-3] [MQTT-4.5.0-1]",
			v5: "[MQTT-3.1.2-5] [MQTT-3.1.2-6] [MQTT-3.1.2-23] [MQTT-3.2.2-3] [MQTT-4.5.0-1]"},
		{name: "a clean start discards it, but no retained message", text: `
			a connects keep; a subscribes t 1; a publishes r kept retain; a drops
			p connects; p publishes t x qos=1
			a connects; p publishes t y qos=1; a subscribes t 1; a drops
			a connects keep; p publishes t z qos=1; a subscribes r 0; a< PUBLISH r kept retain`,
			v3: "[MQTT-3.1.2-6] [MQTT-3.1.2-7] [MQTT-3.1.4-3] [MQTT-3.2.2-1]", v5: "[MQTT-3.1.2-4] [MQTT-3.1.4-4] [MQTT-3.2.2-2]"},
		{name: "expiry", text: `
			a connects session=10; a drops; wait 9s; a resumes dirty session=10; wait 1m; a drops; wait 10s
			a connects dirty session=10; a> DISCONNECT 0 session=100; wait 99s; a resumes dirty session=10
			a> DISCONNECT 0 session=0; a connects dirty session=10; a drops; a resumes dirty; a drops
			a connects dirty; a> DISCONNECT 0 session=5; a ends 0x82; a connects dirty`, v5: "[MQTT-4.1.0-2]"},
		{name: "what was not acknowledged comes again, in order and only then", text: `
			a connects keep; a subscribes t 2; p connects
			p publishes t one qos=2; p publishes t two qos=2; p publishes t three qos=2; p publishes t four qos=1; p publishes t five qos=1
			a< PUBLISH t one qos=2 id=32769; a< PUBLISH t two qos=2 id=32770; a< PUBLISH t three qos=2 id=32771
			a< PUBLISH t four qos=1 id=4; a< PUBLISH t five qos=1 id=5
			a> PUBREC id=32769; a< PUBREL id=32769; wait 10m; a idle; a drops
			a resumes keep; a< PUBREL id=32769; a< PUBLISH t two qos=2 id=32770 dup; a< PUBLISH t three qos=2 id=32771 dup
			a< PUBLISH t four qos=1 id=4 dup; a< PUBLISH t five qos=1 id=5 dup
			a> PUBCOMP id=32769; a> PUBACK id=4; a> PUBREC id=32770; a< PUBREL id=32770; crash
			a resumes keep; a< PUBREL id=32770; a< PUBLISH t three qos=2 id=32771 dup; a< PUBLISH t five qos=1 id=5 dup`,
			v3: "[MQTT-2.3.1-3] [MQTT-2.3.1-4] [MQTT-3.3.1-1] [MQTT-4.3.2-1] [MQTT-4.3.3-1] [MQTT-4.4.0-1] [MQTT-4.6.0-1]",
			v5: "[MQTT-2.2.1-4] [MQTT-3.3.1-1] [MQTT-4.3.2-1] [MQTT-4.3.2-2] [MQTT-4.3.2-3] [MQTT-4.3.3-1] [MQTT-4.3.3-2] [MQTT-4.3.3-3] " +
				"[MQTT-4.3.3-4] [MQTT-4.3.3-5] [MQTT-4.3.3-6] [MQTT-4.4.0-1] [MQTT-4.6.0-1]"},
		{name: "the order holds between QoS 1 and 2", text: `
			a connects keep; a subscribes t 2; a subscribes $share/g/u 2; p connects
			p publishes t 1 qos=1; p publishes t 2 qos=2; p publishes t 3 qos=1; p publishes u 4 qos=2; p publishes t 5 qos=1
			a< PUBLISH t 1 qos=1 id=1; a< PUBLISH t 2 qos=2 id=32769; a< PUBLISH t 3 qos=1 id=3; a< PUBLISH u 4 qos=2 id=32770; a< PUBLISH t 5 qos=1 id=4
			a drops; p publishes t 6 qos=1; crash; a resumes keep
			a< PUBLISH t 1 qos=1 id=1 dup; a< PUBLISH t 2 qos=2 id=32769 dup; a< PUBLISH t 3 qos=1 id=3 dup; a< PUBLISH u 4 qos=2 id=32770 dup
			a< PUBLISH t 5 qos=1 id=4 dup; a< PUBLISH t 6 qos=1 id=5; a> PUBACK id=4; a> PUBACK id=5; a drops
			5: a resumes keep receive=1; a< PUBLISH t 1 qos=1 id=1 dup; wait 1m; a> PUBACK id=1; a< PUBLISH t 2 qos=2 id=32769 dup; a drops
			3: a resumes keep; a< PUBLISH t 1 qos=1 id=1 dup; a< PUBLISH t 2 qos=2 id=32769 dup; a< PUBLISH t 3 qos=1 id=3 dup
			3: a< PUBLISH u 4 qos=2 id=32770 dup; a> PUBACK id=1; a drops
			a resumes keep; a< PUBLISH t 2 qos=2 id=32769 dup; a< PUBLISH t 3 qos=1 id=3 dup; a< PUBLISH u 4 qos=2 id=32770 dup; a> PUBACK id=3; a drops
			a resumes keep; a< PUBLISH t 2 qos=2 id=32769 dup; a< PUBLISH u 4 qos=2 id=32770 dup`,
			v3: "[MQTT-4.6.0-1] [MQTT-4.6.0-6]", v5: "[MQTT-4.6.0-1] [MQTT-4.6.0-6]"},
		{name: "nothing waits for ever for a message that has expired", text: `
			a connects keep; a subscribes t 2; p connects; p publishes t 1 qos=1; p publishes t 2 qos=1 expiry=5; p publishes t 3 qos=2
			a< PUBLISH t 1 qos=1 id=1; a< PUBLISH t 2 qos=1 id=2 expiry=5; a< PUBLISH t 3 qos=2 id=32769; a drops; wait 1m
			a resumes keep; a< PUBLISH t 1 qos=1 id=1 dup; wait 1s; a< PUBLISH t 3 qos=2 id=32769 dup`, v5: "-"},
		{name: "a will is published once, unless there is a DISCONNECT", text: `
			s connects; s subscribes t 2
			a connects; a drops; a connects will=t:x; a> DISCONNECT; a closed; s idle
			a connects keep will=t:gone will.qos=1; a drops; s< PUBLISH t gone qos=1 id=1; s> PUBACK id=1
			a resumes keep; a drops; wait 2h; s idle
			b connects will=t:bad will.qos=2; b> PINGREQ flags=1; b ends 0x81; s< PUBLISH t bad qos=2 id=32769
			5: b connects will=t:asked; b> DISCONNECT 4; s< PUBLISH t asked
			n connects; n subscribes t 0`,
			v3: "[MQTT-3.1.2-8] [MQTT-3.1.2-10] [MQTT-3.1.2-12] [MQTT-3.1.2-16] [MQTT-3.14.4-3]",
			v5: "[MQTT-3.1.2-7] [MQTT-3.1.2-8] [MQTT-3.1.2-10] [MQTT-3.1.2-14] [MQTT-3.14.4-3]"},
		{name: "a retained will", text: `
			a connects will=t:gone will.retain will.type=a/b will.prop=z:1 will.prop=a:2 will.prop=z:3; a drops
			s connects; s subscribes t 0; s< PUBLISH t gone retain type=a/b prop=z:1 prop=a:2 prop=z:3`,
			v3: "[MQTT-3.1.2-17]", v5: "[MQTT-3.1.2-15] [MQTT-3.1.3-10]"},
		{name: "will delay", text: `
			s connects; s subscribes t 0
			a connects keep will=t:1 will.delay=10 will.expiry=5; a drops; wait 9s; s idle; wait 1s; s< PUBLISH t 1 expiry=5
			a resumes keep will=t:2 will.delay=10; a drops; wait 9s; a resumes keep; wait 1m; s idle
			b connects keep will=t:3 will.delay=10; c resumes client=b keep; b ends 0x8e; wait 1m; s idle
			d connects session=5 will=t:4 will.delay=10; d drops; wait 4s; s idle; wait 1s; s< PUBLISH t 4
			e connects keep will=t:5 will.delay=10; e drops; e connects; s< PUBLISH t 5
			g connects will=t:6 will.delay=10; g drops; s< PUBLISH t 6`, v5: "[MQTT-3.1.2-8] [MQTT-3.1.3-9]"},
	})
}
