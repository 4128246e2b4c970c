package mqtt_test

import (
	"testing"
)

func TestConformanceOfPublishing(t *testing.T) {
	runScripts(t, []script{
		{name: "QoS 0 and 1", text: `
			s connects; s subscribes t 1; p connects
			p> PUBLISH t zero; p idle; s< PUBLISH t zero
			p> PUBLISH t one qos=1 id=7 dup; p< PUBACK id=7; s< PUBLISH t one qos=1 id=2
			p> PUBLISH t one qos=1 id=7 dup; p< PUBACK id=7; s< PUBLISH t one qos=1 id=3
			p> PUBLISH nobody x qos=1 id=8; p< PUBACK id=8 0x10`,
			v3: "[MQTT-2.3.1-5] [MQTT-2.3.1-6] [MQTT-3.3.1-3] [MQTT-3.3.4-1] [MQTT-4.3.1-1] [MQTT-4.3.2-2]",
			v5: "[MQTT-2.2.1-2] [MQTT-2.2.1-5] [MQTT-3.3.1-3] [MQTT-3.3.4-1] [MQTT-3.4.2-1] [MQTT-3.4.2-2] [MQTT-3.4.2-3] [MQTT-4.3.1-1] " +
				"[MQTT-4.3.2-4] [MQTT-4.3.2-5]"},
		{name: "QoS 2 is taken once", text: `
			s connects keep; s subscribes t 1; p connects keep
			p> PUBLISH t x qos=2 id=7; p< PUBREC id=7; s< PUBLISH t x qos=1 id=1; s> PUBACK id=1
			p> PUBLISH t x qos=2 id=7 dup; p< PUBREC id=7; p drops
			p resumes keep; p> PUBLISH t x qos=2 id=7 dup; p< PUBREC id=7; s idle; crash
			p resumes keep; s resumes keep; p> PUBLISH t x qos=2 id=7 dup; p< PUBREC id=7; s idle
			p> PUBREL id=7; p< PUBCOMP id=7; crash
			p resumes keep; s resumes keep; p> PUBREL id=7; p< PUBCOMP id=7 0x92
			p> PUBLISH t y qos=2 id=7; p< PUBREC id=7; s< PUBLISH t y qos=1 id=2`,
			v3: "[MQTT-4.3.3-2]",
			v5: "[MQTT-3.5.2-1] [MQTT-3.5.2-2] [MQTT-3.5.2-3] [MQTT-3.7.2-1] [MQTT-3.7.2-2] [MQTT-3.7.2-3] [MQTT-4.3.3-8] [MQTT-4.3.3-10] " +
				"[MQTT-4.3.3-11] [MQTT-4.3.3-12]"},
		{name: "answers and messages keep their order", text: `
			s connects; s subscribes t 1; p connects
			3: p> hex 3406 000174 0002 61  3206 000174 0001 62  3c06 000174 0002 61  3406 000174 0003 63  6202 0002  3406 000174 0002 64
			5: p> hex 3407 000174 0002 0061  3207 000174 0001 0062  3c07 000174 0002 0061  3407 000174 0003 0063  6202 0002  3407 000174 0002 0064
			p< PUBREC id=2; p< PUBACK id=1; p< PUBREC id=2; p< PUBREC id=3; p< PUBCOMP id=2; p< PUBREC id=2
			s< PUBLISH t a qos=1 id=1; s< PUBLISH t b qos=1 id=2; s< PUBLISH t c qos=1 id=3; s< PUBLISH t d qos=1 id=4`,
			v3: "[MQTT-4.6.0-2] [MQTT-4.6.0-3] [MQTT-4.6.0-5] [MQTT-4.6.0-6]", v5: "[MQTT-4.6.0-2] [MQTT-4.6.0-3] [MQTT-4.6.0-5] [MQTT-4.6.0-6]"},
		{name: "negative answers", text: `
			s connects keep; s subscribes t 2; p connects
			p> PUBLISH x*256 x qos=2 id=7; p< PUBREC id=7 0x90; p> PUBLISH t x qos=2 id=7; p< PUBREC id=7; p publishes t y qos=1
			s< PUBLISH t x qos=2 id=32769; s< PUBLISH t y qos=1 id=2; s> PUBREC id=32769 0x80; s> PUBACK id=2 0x99 why=no prop=k:v
			s> PUBREC id=5; s< PUBREL id=5 0x92; s> PUBACK id=6; s> PUBCOMP id=6; s drops; s resumes keep`,
			v5: "[MQTT-3.6.2-1] [MQTT-3.6.2-2] [MQTT-3.6.2-3] [MQTT-4.3.3-9] [MQTT-4.4.0-2]"},
		{name: "malformed PUBLISH", text: `
			a connects; a> PUBLISH t x dup; a ends 0x81
			a connects; a> PUBLISH t x qos=3 id=1; a ends 0x81
			a connects; a> PUBLISH \xff x; a ends 0x81
			a connects; a> PUBLISH t\x00 x; a ends 0x81
			a connects; a> PUBLISH a/+ x; a ends 0x90
			a connects; a> PUBLISH a# x; a ends 0x90
			a connects; a> PUBLISH "" x; a ends 0x82
			5: a connects; a> PUBLISH t x response=\xff; a ends 0x81
			5: a connects; a> PUBLISH t x response=a/#; a ends 0x82
			5: a connects; a> PUBLISH t x type=\xff; a ends 0x81
			5: a connects; a> PUBLISH t x qos=1 id=1 subid=1; a ends 0x82`,
			v3: "[MQTT-3.3.1-2] [MQTT-3.3.1-4] [MQTT-3.3.2-1] [MQTT-3.3.2-2] [MQTT-4.7.1-1] [MQTT-4.7.3-1] [MQTT-4.7.3-2]",
			v5: "[MQTT-3.3.1-2] [MQTT-3.3.1-4] [MQTT-3.3.2-1] [MQTT-3.3.2-2] [MQTT-3.3.2-13] [MQTT-3.3.2-14] [MQTT-3.3.2-19] [MQTT-3.3.4-6] " +
				"[MQTT-4.7.0-1] [MQTT-4.7.3-1] [MQTT-4.7.3-2]"},
		{name: "retained messages", text: `
			l connects; l subscribes a/# 0; p connects
			p publishes a/b old qos=1 retain; p publishes a/b new qos=2 retain; p publishes a/b passing; p publishes a/c first qos=1 retain
			p publishes a/c zero retain; p publishes a/d x retain; p publishes a/d "" retain
			l< PUBLISH a/b old; l< PUBLISH a/b new; l< PUBLISH a/b passing; l< PUBLISH a/c first; l< PUBLISH a/c zero; l< PUBLISH a/d x; l< PUBLISH a/d ""
			p publishes sync x qos=1 retain; crash
			s connects; s subscribes +/b 1; s< PUBLISH a/b new qos=1 id=1 retain; s subscribes a/c/# 2; s< PUBLISH a/c zero retain; s subscribes a/d 2
			s subscribes a/b 2; s< PUBLISH a/b new qos=2 id=32769 retain`,
			v3: "[MQTT-3.3.1-5] [MQTT-3.3.1-6] [MQTT-3.3.1-7] [MQTT-3.3.1-8] [MQTT-3.3.1-9] [MQTT-3.3.1-10] [MQTT-3.3.1-11] [MQTT-3.3.1-12]",
			v5: "[MQTT-3.3.1-5] [MQTT-3.3.1-6] [MQTT-3.3.1-7] [MQTT-3.3.1-8] [MQTT-3.3.1-9] [MQTT-3.3.1-12]"},
		{name: "retain handling", text: `
			p connects; p publishes t x retain; s connects
			s subscribes t 0x10; s< PUBLISH t x retain; s subscribes t 0x10; s idle
			s subscribes + 0x28; s idle; p publishes t y retain; s< PUBLISH t y retain; p publishes t z; s< PUBLISH t z`,
			v5: "[MQTT-3.3.1-10] [MQTT-3.3.1-11] [MQTT-3.3.1-13]"},
		{name: "properties pass unaltered", text: `
			s connects; s subscribes t 0; p connects
			p publishes t x format=1 type=a/b response=r.s/* correlation=\xff\x00 prop=z:1 prop=CC:2 prop=z:3
			s< PUBLISH t x format=1 type=a/b response=r.s/* correlation=\xff\x00 prop=z:1 prop=CC:2 prop=z:3
			p publishes t x expiry=4294967295 format=0 type=x*300 correlation=x*300 prop=x*300:""
			s< PUBLISH t x expiry=4294967295 format=0 type=x*300 correlation=x*300 prop=x*300:""`,
			v5: "[MQTT-3.3.2-4] [MQTT-3.3.2-15] [MQTT-3.3.2-16] [MQTT-3.3.2-17] [MQTT-3.3.2-18] [MQTT-3.3.2-20]"},
		{name: "message expiry", text: `
			s connects keep; s subscribes t 2; s drops; p connects
			p publishes t short qos=1 expiry=5; p publishes t long qos=2 expiry=30; p publishes r x retain expiry=20; wait 10s
			s resumes keep; s< PUBLISH t long qos=2 id=32769 expiry=20; s subscribes r 0; s< PUBLISH r x retain expiry=10; s drops; wait 1m
			s resumes keep receive=1; s< PUBLISH t long qos=2 id=32769 dup expiry=20; s subscribes r 0
			p publishes t waiting qos=1 expiry=5; wait 5s; s> PUBREC id=32769; s< PUBREL id=32769; s> PUBCOMP id=32769
			p> PUBLISH t x qos=2 id=1 expiry=1; p< PUBREC id=1; wait 1m; s< PUBLISH t x qos=2 id=32769 expiry=1; p> PUBREL id=1; p< PUBCOMP id=1`,
			v5: "[MQTT-3.3.2-5] [MQTT-3.3.2-6] [MQTT-4.3.3-7] [MQTT-4.3.3-13]"},
		{name: "topic aliases", text: `
			s connects; s subscribes # 0; a connects aliases=1; a subscribes # 0; p connects
			p publishes t 1 alias=1; p publishes u 2 alias=64; p publishes "" 3 alias=1; p publishes u 4 alias=1; p publishes "" 5 alias=1
			s< PUBLISH t 1; s< PUBLISH u 2; s< PUBLISH t 3; s< PUBLISH u 4; s< PUBLISH u 5
			a< PUBLISH t 1 alias=1; a< PUBLISH u 2; a< PUBLISH "" 3 alias=1; a< PUBLISH u 4; a< PUBLISH u 5; a drops; s drops
			p> PUBLISH t x alias=0; p ends 0x94; p connects; p> PUBLISH t x alias=65; p ends 0x94
			p connects keep; p publishes t x alias=1; p drops; p resumes keep; p> PUBLISH "" x alias=1; p ends 0x82`,
			v5: "[MQTT-3.1.2-26] [MQTT-3.1.2-27] [MQTT-3.2.2-17] [MQTT-3.3.2-7] [MQTT-3.3.2-8] [MQTT-3.3.2-9] [MQTT-3.3.2-11] [MQTT-3.3.2-12]"},
		{name: "what only waited for the window is no duplicate", text: `
			s connects keep receive=2; s subscribes t 2; p connects
			p publishes t 1 qos=2; p publishes t 2 qos=1; p publishes t 3 qos=1; p publishes t 4 qos=1
			s< PUBLISH t 1 qos=2 id=32769; s< PUBLISH t 2 qos=1 id=2; s drops
			s resumes keep receive=3; s< PUBLISH t 1 qos=2 id=32769 dup; s< PUBLISH t 2 qos=1 id=2 dup; s< PUBLISH t 3 qos=1 id=3; s drops
			s resumes keep; s< PUBLISH t 1 qos=2 id=32769 dup; s< PUBLISH t 2 qos=1 id=2 dup; s< PUBLISH t 3 qos=1 id=3 dup; s< PUBLISH t 4 qos=1 id=4`,
			v5: "[MQTT-3.3.1-3] [MQTT-4.3.2-2]"},
		{name: "nor is it after a restart or a crash", text: `
			s connects keep receive=2; s subscribes t 1; p connects
			p publishes t 1 qos=1; p publishes t 2 qos=1; p publishes t 3 qos=1; p publishes t 4 qos=1; p publishes t 5 qos=1
			s< PUBLISH t 1 qos=1 id=1; s< PUBLISH t 2 qos=1 id=2; crash
			s resumes keep receive=1; s< PUBLISH t 1 qos=1 id=1 dup; crash
			s resumes keep receive=3; s< PUBLISH t 1 qos=1 id=1 dup; s< PUBLISH t 2 qos=1 id=2 dup; s< PUBLISH t 3 qos=1 id=3; restart
			s resumes keep receive=1; s< PUBLISH t 1 qos=1 id=1 dup; s> PUBACK id=1; s< PUBLISH t 2 qos=1 id=2 dup
			s> PUBACK id=2; s< PUBLISH t 3 qos=1 id=3 dup; s> PUBACK id=3; s< PUBLISH t 4 qos=1 id=4; crash
			s resumes keep; s< PUBLISH t 4 qos=1 id=4 dup; s< PUBLISH t 5 qos=1 id=5`,
			v5: "[MQTT-3.3.1-1] [MQTT-3.3.1-3] [MQTT-4.3.2-2]"},
		{name: "what came for an absent client is no duplicate", text: `
			s connects keep; s subscribes t 1; s drops; p connects; p publishes t 1 qos=1; crash
			s resumes keep; s< PUBLISH t 1 qos=1 id=1; s drops; p connects; p publishes t 2 qos=1; crash
			s resumes keep; s< PUBLISH t 1 qos=1 id=1 dup; s< PUBLISH t 2 qos=1 id=2; restart
			p connects; p publishes t 3 qos=1; crash
			s resumes keep; s< PUBLISH t 1 qos=1 id=1 dup; s< PUBLISH t 2 qos=1 id=2 dup; s< PUBLISH t 3 qos=1 id=3; crash
			p connects; p publishes t 4 qos=1; crash
			s resumes keep; s< PUBLISH t 1 qos=1 id=1 dup; s< PUBLISH t 2 qos=1 id=2 dup; s< PUBLISH t 3 qos=1 id=3 dup; s< PUBLISH t 4 qos=1 id=4`,
			v3: "[MQTT-3.3.1-1] [MQTT-3.3.1-3] [MQTT-4.3.2-1]", v5: "[MQTT-3.3.1-1] [MQTT-3.3.1-3] [MQTT-4.3.2-2]"},
		{name: "PUBRELs follow their PUBRECs", text: `
			s connects; s subscribes t 2; p connects; p publishes t 1 qos=2; p publishes t 2 qos=2; p publishes t 3 qos=2
			s< PUBLISH t 1 qos=2 id=32769; s< PUBLISH t 2 qos=2 id=32770; s< PUBLISH t 3 qos=2 id=32771
			s> hex 5002 8003  5002 8001  5002 8002; s< PUBREL id=32771; s< PUBREL id=32769; s< PUBREL id=32770`,
			v3: "[MQTT-4.6.0-4]", v5: "[MQTT-4.6.0-4]"},
		{name: "the longest topic is refused, and harms nothing", text: `
			a connects; a> SUBSCRIBE id=1 x*65535 0
			3: a< SUBACK id=1 0x80
			5: a< SUBACK id=1 0x8f why
			a> PUBLISH x*65535 x; a ends 0x90`, v3: "[MQTT-4.7.3-3]", v5: "[MQTT-4.7.3-3]"},
		{name: "receive maximum", text: `
			s connects keep receive=2; s subscribes t 2; s subscribes u 0; p connects
			p publishes t 1 qos=2; p publishes t 2 qos=2; p publishes t 3 qos=1; p publishes t 4 qos=1; p publishes t 5 qos=1
			s< PUBLISH t 1 qos=2 id=32769; s< PUBLISH t 2 qos=2 id=32770; s idle
			s> PINGREQ; s< PINGRESP; s subscribes v 1; p publishes u x; s< PUBLISH u x; s drops
			s resumes keep receive=1; s< PUBLISH t 1 qos=2 id=32769 dup; s idle
			s> PUBREC id=32769; s< PUBREL id=32769; s idle; s> PUBCOMP id=32769; s< PUBLISH t 2 qos=2 id=32770 dup; s idle
			s> PUBREC id=32770 0x80; s< PUBLISH t 3 qos=1 id=3; s idle; s> PUBACK id=3; s< PUBLISH t 4 qos=1 id=4`,
			v5: "[MQTT-3.3.4-9] [MQTT-3.3.4-10] [MQTT-4.9.0-1] [MQTT-4.9.0-2] [MQTT-4.9.0-3]"},
	})
}

func TestConformanceOfSubscribing(t *testing.T) {
	runScripts(t, []script{
		{name: "several filters", text: `
			s connects; p connects; s> SUBSCRIBE id=300 a 2 x*256 1 b 0 c 1
			3: s< SUBACK id=300 2 0x80 0 1
			5: s< SUBACK id=300 2 0x8f 0 1 why
			p publishes a x qos=1; s< PUBLISH a x qos=1 id=1; p publishes b x qos=2; s< PUBLISH b x; p publishes c x qos=2; s< PUBLISH c x qos=1 id=2
			s> UNSUBSCRIBE id=301 a + b; s< UNSUBACK id=301 0 0x11 0; s> UNSUBSCRIBE id=302 C; s< UNSUBACK id=302 0x11
			p publishes a x; p publishes b x; p publishes c y; s< PUBLISH c y`,
			v3: "[MQTT-2.3.1-7] [MQTT-3.8.4-1] [MQTT-3.8.4-2] [MQTT-3.8.4-4] [MQTT-3.8.4-5] [MQTT-3.8.4-6] [MQTT-3.9.3-1] [MQTT-3.9.3-2] " +
				"[MQTT-3.10.4-1] [MQTT-3.10.4-2] [MQTT-3.10.4-4] [MQTT-3.10.4-5] [MQTT-3.10.4-6]",
			v5: "[MQTT-2.2.1-6] [MQTT-3.2.2-10] [MQTT-3.8.4-1] [MQTT-3.8.4-2] [MQTT-3.8.4-5] [MQTT-3.8.4-6] [MQTT-3.8.4-7] [MQTT-3.8.4-8] [MQTT-3.9.3-1] " +
				"[MQTT-3.9.3-2] [MQTT-3.10.4-1] [MQTT-3.10.4-2] [MQTT-3.10.4-4] [MQTT-3.10.4-5] [MQTT-3.10.4-6] [MQTT-3.11.3-1] [MQTT-3.11.3-2]"},
		{name: "malformed requests", text: `
			a connects; a> SUBSCRIBE id=1; a ends 0x82
			a connects; a> UNSUBSCRIBE id=1; a ends 0x82
			a connects; a> SUBSCRIBE id=1 \xff 0; a ends 0x81
			a connects; a> UNSUBSCRIBE id=1 \xff; a ends 0x81
			a connects; a> SUBSCRIBE id=1 t 3; a ends 0x82
			a connects; a> SUBSCRIBE id=1 t 0x40; a ends 0x81
			3: a connects; a> SUBSCRIBE id=1 t 4; a closed
			5: a connects; a> SUBSCRIBE id=1 t 0x30; a ends 0x82
			5: a connects; a> SUBSCRIBE id=1 t 0 subid=0; a ends 0x82
			5: a connects; a> SUBSCRIBE id=1 t 0 subid=1 subid=2; a ends 0x82
			5: a connects; a> SUBSCRIBE id=1 $share/g/t 4; a ends 0x82
			a connects; a> SUBSCRIBE id=1 "" 0; a ends 0x8f
			a connects; a> SUBSCRIBE id=1 a# 0; a ends 0x8f
			a connects; a> SUBSCRIBE id=1 #/a 0; a ends 0x8f
			a connects; a> SUBSCRIBE id=1 a/+b 0; a ends 0x8f
			a connects; a> SUBSCRIBE id=1 $share//t 0; a ends 0x8f
			a connects; a> SUBSCRIBE id=1 $share/+/t 0; a ends 0x8f
			a connects; a> SUBSCRIBE id=1 $share/g 0; a ends 0x8f`,
			v3: "[MQTT-3.8.3-1] [MQTT-3.8.3-3] [MQTT-3.8.3-4] [MQTT-3.10.3-1] [MQTT-3.10.3-2] [MQTT-4.7.1-2] [MQTT-4.7.1-3]",
			v5: "[MQTT-3.8.3-1] [MQTT-3.8.3-2] [MQTT-3.8.3-4] [MQTT-3.8.3-5] [MQTT-3.10.3-1] [MQTT-3.10.3-2] [MQTT-4.7.1-1] [MQTT-4.7.1-2] " +
				"[MQTT-4.8.2-1] [MQTT-4.8.2-2]"},
		{name: "topics are matched as they are", text: `
			s connects; p connects; s subscribes a.b/* 0; s subscribes \ufeffé 0; s subscribes %2E 0
			p publishes a/b/* 1; p publishes a.b/c 2; p publishes A.b/* 3; p publishes é 4; p publishes \ufeffe\u0301 5; p publishes . 6; s idle
			p publishes a.b/* 7; s< PUBLISH a.b/* 7; p publishes \ufeffé 8; s< PUBLISH \ufeffé 8; p publishes %2E 9; s< PUBLISH %2E 9
			s subscribes x*255 0; p publishes x*255 x; s< PUBLISH x*255 x`,
			v3: "[MQTT-1.5.3-3] [MQTT-3.3.2-3] [MQTT-4.7.3-4]", v5: "[MQTT-1.5.4-3] [MQTT-3.3.2-3] [MQTT-4.7.3-4]"},
		{name: "topics with $", text: `
			p connects; p publishes $a/b kept retain
			s connects; s subscribes # 1; s subscribes +/b 0; s subscribes $share/g/# 1; p publishes $a/b x qos=1; s idle
			s subscribes $a/+ 0; s< PUBLISH $a/b kept retain; p publishes $a/b y qos=1; s< PUBLISH $a/b y`,
			v3: "[MQTT-3.8.3-2] [MQTT-4.7.2-1]", v5: "[MQTT-4.7.2-1]"},
		{name: "overlapping subscriptions", text: `
			s connects; p connects; s subscribes a/b 0 subid=1; s subscribes a/+ 2 subid=200; s subscribes z 0 subid=3
			p publishes a/b x qos=2; s< PUBLISH a/b x qos=2 id=32769 subid=1 subid=200; s idle
			p publishes a/b y; s< PUBLISH a/b y subid=1 subid=200; p publishes z z retain; s< PUBLISH z z subid=3
			s subscribes z 0 subid=4; s< PUBLISH z z retain subid=4`,
			v3: "[MQTT-3.3.5-1]", v5: "[MQTT-3.3.4-2] [MQTT-3.3.4-3] [MQTT-3.3.4-4]"},
		{name: "replacing a subscription", text: `
			p connects; p publishes t kept retain; s connects receive=1
			s subscribes t 0; s< PUBLISH t kept retain; s subscribes t 1; s< PUBLISH t kept retain
			p publishes t x qos=1; s< PUBLISH t x qos=1 id=2
			5: p publishes t waiting qos=1; s subscribes t 0x20; s> PUBACK id=2; s< PUBLISH t waiting
			s subscribes t 0; s< PUBLISH t kept retain; p publishes t y qos=1; s< PUBLISH t y`,
			v3: "[MQTT-3.8.4-3]", v5: "[MQTT-3.8.4-3] [MQTT-3.8.4-4]"},
		{name: "what was begun is completed after UNSUBSCRIBE", text: `
			s connects keep; s subscribes t 2; p connects; p publishes t 1 qos=2; p publishes t 2 qos=1
			s< PUBLISH t 1 qos=2 id=32769; s< PUBLISH t 2 qos=1 id=2; s> UNSUBSCRIBE id=1 t; s< UNSUBACK id=1 0; p publishes t 3 qos=1
			s> PUBREC id=32769; s< PUBREL id=32769; s> PUBCOMP id=32769; s drops; s resumes keep; s< PUBLISH t 2 qos=1 id=2 dup`,
			v3: "[MQTT-3.10.4-3]", v5: "[MQTT-3.10.4-3]"},
		{name: "and at its old QoS, whatever the subscription is by then", text: `
			s connects keep; s subscribes t 1; s subscribes u 1; s subscribes v 1; p connects
			p publishes t 1 qos=2; p publishes u 2 qos=2; p publishes v 3 qos=1
			s< PUBLISH t 1 qos=1 id=1; s< PUBLISH u 2 qos=1 id=2; s< PUBLISH v 3 qos=1 id=3
			s subscribes t 0; s subscribes u 2; s> UNSUBSCRIBE id=1 v; s< UNSUBACK id=1 0; crash
			s resumes keep; s< PUBLISH t 1 qos=1 id=1 dup; s< PUBLISH u 2 qos=1 id=2 dup; s< PUBLISH v 3 qos=1 id=3 dup; s drops
			p connects; p publishes u 4 qos=2
			s resumes keep; s< PUBLISH t 1 qos=1 id=1 dup; s< PUBLISH u 2 qos=1 id=2 dup; s< PUBLISH v 3 qos=1 id=3 dup; s< PUBLISH u 4 qos=2 id=32769`,
			v3: "[MQTT-4.4.0-1]", v5: "[MQTT-4.4.0-1]"},
		{name: "no local", text: `
			a connects keep; a subscribes t 5; b connects; b subscribes t 4
			a publishes t x; b< PUBLISH t x; b publishes t y; a< PUBLISH t y
			a drops; a resumes keep; a publishes t z qos=1; b< PUBLISH t z
			a subscribes + 0; a publishes t both; a< PUBLISH t both; b< PUBLISH t both`, v5: "[MQTT-3.8.3-3]"},
		{name: "shared subscriptions", text: `
			p connects; p publishes t kept retain
			a connects; a subscribes $share/g/t 0 subid=5; b connects; b subscribes $share/g/t 1; c connects; c subscribes $share/h/+ 0
			p publishes t 1 qos=2; p publishes t 2 qos=2; a< PUBLISH t 1 subid=5; b< PUBLISH t 2 qos=1 id=32769; c< PUBLISH t 1; c< PUBLISH t 2
			c drops; b drops; a< PUBLISH t 2 subid=5`, v3: "-", v5: "[MQTT-4.8.2-3]"},
		{name: "a shared message stays with the client that began it", text: `
			p connects; a connects keep; a subscribes $share/g/t 2; p publishes t 1 qos=2; p publishes t 2 qos=1
			a< PUBLISH t 1 qos=2 id=32769; a< PUBLISH t 2 qos=1 id=32770
			b connects keep; b subscribes $share/g/t 2; a> PUBACK id=32770 0x80; a drops; b idle; crash
			b resumes keep; a resumes keep; a< PUBLISH t 1 qos=2 id=32769 dup; a drops; a connects; b idle`,
			v5: "[MQTT-4.8.2-4] [MQTT-4.8.2-5] [MQTT-4.8.2-6]"},
	})
}
