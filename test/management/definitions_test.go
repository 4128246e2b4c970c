package management

import (
	"mime/multipart"
	"strings"
	"testing"

	"postern/internal/servertest"
)

func TestDefinitionsGoToAnotherServerAndOutliveARestart(t *testing.T) {
	from := start(t)
	from.furnish()
	user := from.newUser("u", "monitoring", "^a")
	from.want(201, "PUT topic-permissions/$V/$V-u", `{"exchange":"amq.topic","write":"w","read":"r"}`)
	from.want(204, "PUT user-limits/$V-u/max-channels", `{"value":3}`)
	from.want(204, "PUT cluster-name", `{"name":"ours"}`)
	from.want(201, "PUT queues/$V/kept", `{"durable":true}`)
	_, channel := from.dial("")
	check(channel.QueueBind(must(channel.QueueDeclare("exclusive", false, false, true, false, nil)).Name, "", "amq.fanout", false, nil))
	exported := from.get("definitions").body
	expect(t, strings.Contains(exported, "exclusive"), false)

	var content strings.Builder
	form := multipart.NewWriter(&content)
	check(form.WriteField("redirect", "ignored"))
	must(must(form.CreateFormFile("file", "definitions.json")).Write([]byte(exported)))
	check(form.Close())
	to := from
	to.server = servertest.Start(t)
	to.url = to.server.ManagementURL
	to.with("Content-Type", form.FormDataContentType()).want(204, "POST definitions", content.String())
	expect(t, to.get("definitions").body, exported)

	check(to.server.Close())
	user.url = servertest.StartWith(t, to.server.Config).ManagementURL
	user.get("cluster-name").has(`{"name":"ours"}`)
	user.get("queues/$V/kept")
}

func TestOneVHostsDefinitionsGoToAnother(t *testing.T) {
	from := start(t)
	from.furnish()
	from.want(204, "DELETE parameters/shovel/$V/$V", "")
	to := from.withVHost()
	exported := from.get("definitions/$V").has(`{"users":null,"original_vhost_name":"$V"}`).body
	to.want(204, "POST definitions/$V", exported)
	expect(t, to.get("definitions/$V").body, strings.Replace(exported, `vhost_name":"`+from.vhost, `vhost_name":"`+to.vhost, 1))

	to.want(204, "POST definitions/$V", `{"users":[{"name":"smuggled","password":"p"}],"queues":[{"name":"placed","vhost":"/"}]}`)
	to.want(404, "GET users/smuggled", "")
	to.get("queues/$V/placed")
}

func TestABadImportChangesNothing(t *testing.T) {
	c := start(t)
	before := c.state()
	c.want(400, "POST definitions/$V", `{"queues":[{"name":"good"},{"name":"bad","type":"stream"}]}`).says("stream")
	c.want(400, "POST definitions", `{"queues":[{"name":"good"},]}`).says("definitions:1:28")
	c.with("Content-Type", "multipart/form-data; boundary=b").want(400, "POST definitions", "--b--").says("named file")
	deep := strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)
	for _, arguments := range []string{deep, `{"` + strings.Repeat("x", 256) + `":1}`} {
		for _, entry := range []string{
			`"queues":[{"name":"q"`, `"exchanges":[{"name":"x","type":"direct"`,
			`"bindings":[{"source":"amq.direct","destination":"amq.topic","destination_type":"exchange"`,
		} {
			c.want(400, "POST definitions/$V", "{"+entry+`,"arguments":`+arguments+"}]}")
		}
	}
	expect(t, c.state(), before)
}
