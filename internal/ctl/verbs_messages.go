package ctl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"
)

const (
	// maxPage and maxReplay are the server's limits on one request.
	maxPage   = 500
	maxReplay = 10_000
	// bodyInTable is how many bytes of a body a table shows, unless it is asked for more.
	bodyInTable = 80
)

var messageVerbs = []verb{
	{
		usage: "peek QUEUE [COLUMN...]", summary: "Show or search a queue's ready messages, without changing it", run: peek, list: &peeked,
		options: func(f *pflag.FlagSet) {
			f.Uint32P("limit", "n", 20, "most `messages` to show")
			f.String("search", "", "only those with this `text` in their body, key or properties")
			f.String("from", "", "start at the message with this `id`")
			f.Uint32("truncate", 0, "most `bytes` of each body (default: 80 in a table, and otherwise all)")
		},
	}, {
		usage: "replay QUEUE [ID...]", summary: "Send dead or parked messages back to where they died, after a preview", run: replay,
		options: func(f *pflag.FlagSet) {
			f.Bool("all", false, "all of the queue's messages")
			f.String("search", "", "those with this `text` in their body, key or properties")
			f.Uint32P("limit", "n", maxReplay, "most `messages` to choose")
			f.BoolP("yes", "y", false, "do not ask")
			f.Bool("dry-run", false, "only show the preview")
		},
	}, {
		usage: "explain EXCHANGE [KEY]", summary: "Show where a message would go, or why nowhere, without publishing it", run: explain,
		options: func(f *pflag.FlagSet) { addJSONOption(f, "headers", "the message's headers, as an object") },
	}, {
		usage: "list_unroutable", summary: "List the keys with which messages lately reached no queue",
		list: &listing{path: "/vhosts/{vhost}/unroutable", note: "Listing unroutable keys for vhost {vhost} ...", usual: "exchange routing_key count last"},
	},
}

var peeked = listing{
	usual: "id enqueued_at exchange routing_key payload_bytes payload",
	more:  "payload_encoding properties headers=properties.headers message_id=properties.message_id",
}

// browse reads pages until it has as many messages as --limit. It returns where to go on, if there is more.
func browse(c *call, query url.Values) (messages []row, next string, err error) {
	limit, _ := c.flags.GetUint32("limit")
	if limit == 0 {
		return nil, "", errors.New("--limit must be at least 1")
	}
	for query.Set("search", c.option("search")); ; query.Set("from", next) {
		query.Set("limit", strconv.Itoa(min(int(limit)-len(messages), maxPage)))
		page, err := get[struct {
			Messages []row
			Next     string
		}](c, "/queues/{vhost}/{queue}/peek?"+query.Encode())
		messages, next = append(messages, page.Messages...), page.Next
		if err != nil || next == "" || len(messages) >= int(limit) {
			return messages, next, err
		}
	}
}

func peek(c *call) error {
	query, forScript := url.Values{"from": {c.option("from")}}, c.format == "json" || c.format == "csv"
	if c.flags.Changed("truncate") {
		query.Set("truncate", c.option("truncate"))
	} else if !forScript {
		query.Set("truncate", strconv.Itoa(bodyInTable))
	}
	if len(c.rest) == 0 && forScript {
		c.rest = append(namesOf(columnsOf(peeked.usual)), "payload_encoding", "properties")
	}
	columns, err := peeked.choose(c.rest)
	if err != nil {
		return err
	}
	messages, next, err := browse(c, query)
	if err != nil {
		return err
	}
	for _, m := range messages {
		if m["payload_encoding"] == "base64" && !forScript {
			m["payload"] = "(base64) " + cell(m["payload"])
		}
	}
	if c.table(columns, messages); next != "" {
		c.notef("There is more: go on with --from %s", next)
	} else if len(messages) == 0 {
		c.notef("No message was found")
	}
	return nil
}

// chooseForReplay returns ids, and whether others would have been chosen but for the limit.
func chooseForReplay(c *call) (ids []string, more bool, err error) {
	if limit, _ := c.flags.GetUint32("limit"); limit > maxReplay {
		return nil, false, fmt.Errorf("one replay moves %d messages at most; run it again for the rest", maxReplay)
	}
	if byID := len(c.rest) > 0; byID == (c.is("all") || c.option("search") != "") {
		return nil, false, errors.New("choose the messages in one way: by their ids from peek, with --search TEXT, or with --all")
	} else if byID {
		return c.rest, false, nil
	}
	messages, next, err := browse(c, url.Values{"truncate": {"0"}})
	for _, m := range messages {
		ids = append(ids, cell(m["id"]))
	}
	return ids, next != "", err
}

func replay(c *call) error {
	const request = "POST /queues/{vhost}/{queue}/replay"
	ids, more, err := chooseForReplay(c)
	if err != nil {
		return err
	}
	var preview struct{ Steps []row }
	if len(ids) > 0 {
		if err := c.do(request, row{"ids": ids, "preview": true}, &preview); err != nil {
			return err
		}
	}
	c.table(columnsOf("id to_queue=queue exchange routing_key problem"), preview.Steps)
	switch err := firstProblem(preview.Steps); {
	case err != nil:
		return err
	case len(ids) == 0:
		c.notef("No message was found")
		return nil
	case c.is("dry-run"):
		return nil
	case !c.is("yes") && !c.confirm(fmt.Sprintf("Replay %s?", countOfMessages(len(preview.Steps)))):
		return errors.New("nothing was replayed; answer y, or add --yes")
	}
	err = c.do(request, row{"ids": ids}, nil)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.Steps != nil { // The queue has changed since the preview.
		return cmp.Or(firstProblem(refused.Steps), err)
	} else if err != nil {
		return err
	}
	if c.notef("Replayed %s", countOfMessages(len(preview.Steps))); more {
		c.notef("There may be more: run it again")
	}
	return nil
}

func countOfMessages(n int) string { return english.Plural(n, "message", "") }

func firstProblem(steps []row) error {
	for _, step := range steps {
		if problem := cell(step["problem"]); problem != "" {
			return errors.New(printable("nothing was replayed, because " + cell(step["id"]) + " cannot go: " + problem))
		}
	}
	return nil
}

type explanation struct {
	Queues, Full []string
	Hops         []struct {
		Exchange, Type, Alternate, Reason string
		Bindings                          int
		Matched, Missed                   []row
		Delay                             int64 `json:"delay_ms"`
	}
}

func explain(c *call) error {
	var answer json.RawMessage
	body := row{"routing_key": c.named["key"], "properties": row{"headers": json.RawMessage(c.option("headers"))}}
	if err := c.do("POST /exchanges/{vhost}/{exchange}/explain", body, &answer); err != nil {
		return err
	}
	if c.format == "json" {
		c.printf("%s", encode(answer))
		return nil
	}
	var e explanation
	if err := decode(bytes.NewReader(answer), &e); err != nil {
		return err
	}
	for _, hop := range e.Hops {
		c.printf(`Exchange "%s" (%s, %s)`, hop.Exchange, hop.Type, english.Plural(hop.Bindings, "binding", ""))
		if hop.Delay > 0 {
			c.printf("  holds it for %v", time.Duration(hop.Delay)*time.Millisecond)
		}
		showBindings(c, "matches", hop.Matched)
		showBindings(c, "misses ", hop.Missed)
		if hop.Reason != "" {
			c.printf("  %s", hop.Reason)
		}
		if hop.Alternate != "" {
			c.printf(`  passes it to its alternate, "%s"`, hop.Alternate)
		}
	}
	if len(e.Queues) == 0 {
		c.printf("It would reach no queue")
	}
	for _, queue := range e.Queues {
		if slices.Contains(e.Full, queue) {
			c.printf(`It would reach "%s", which is full and would refuse it`, queue)
		} else {
			c.printf(`It would reach "%s"`, queue)
		}
	}
	return nil
}

func showBindings(c *call, verdict string, bindings []row) {
	for _, b := range bindings {
		arguments := strings.TrimSuffix(" "+cell(b["arguments"]), " {}")
		c.printf(`  %s "%s"%s to the %s "%s"`, verdict, cell(b["routing_key"]), arguments, cell(b["destination_type"]), cell(b["destination"]))
	}
}
