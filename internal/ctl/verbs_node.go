package ctl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

var nodeVerbs = []verb{
	{usage: "status", summary: "Show the node's state, listeners, alarms and totals", run: status},
	{usage: "ping", summary: "Succeed if the server answers, even with its broker stopped", request: "GET /nodes", done: "Ping succeeded"},
	{usage: "await_startup", summary: "Wait until the broker is running", run: awaitStartup},
	{usage: "stop_app", summary: "Stop the broker, and leave the process running", run: step("stop"), done: "Stopped the broker"},
	{usage: "start_app", summary: "Start the broker again", run: step("start"), done: "Started the broker"},
	{
		usage: "reset", aliases: []string{"force_reset"}, summary: "Delete all messages, users and definitions of a stopped broker",
		run: step("reset"), done: "Reset the broker",
	}, {
		usage: "set_vm_memory_high_watermark FRACTION|absolute [SIZE]", summary: "Set the memory above which publishers are blocked",
		run: setMemoryLimit, done: "Set the memory limit",
	}, {
		usage: "set_disk_free_limit SIZE|mem_relative [FRACTION]", summary: "Set the free disk space below which publishers are blocked",
		run: setDiskReserve, done: "Set the disk reserve",
	}, {
		usage: "set_cluster_name NAME", summary: "Set the name that clients and metrics show", done: "Set the cluster's name to {name}",
		request: "PUT /cluster-name", body: func(c *call) row { return row{"name": c.named["name"]} },
	},
}

func step(name string) func(*call) error {
	return func(c *call) error {
		if !c.api.local {
			return errors.New("the management address stops with the broker, so this works only on the server's machine; use --data-dir instead of --url")
		}
		return c.do("POST /node/"+name, nil, nil)
	}
}

func setMemoryLimit(c *call) error {
	const request = "PUT /node/memory-limit"
	first := c.named["fraction|absolute"]
	size, two := c.named["size"]
	if two != (first == "absolute") {
		return errors.New("write a fraction of the memory, such as 0.6, or a size after absolute, as in absolute 2GiB")
	} else if two {
		return setSize(c, request, size)
	}
	return setFraction(c, request, first, 1)
}

func setDiskReserve(c *call) error {
	const request, mostMemories = "PUT /node/disk-reserve", 1000
	first := c.named["size|mem_relative"]
	fraction, two := c.named["fraction"]
	if two != (first == "mem_relative") {
		return errors.New("write a size, such as 2GB, or a multiple of the memory after mem_relative, as in mem_relative 1.5")
	} else if two {
		return setFraction(c, request, fraction, mostMemories)
	}
	return setSize(c, request, first)
}

var unitWithNoB = regexp.MustCompile(`\d[kKMG]$`)

func setSize(c *call, request, size string) error {
	if unitWithNoB.MatchString(size) { // To RabbitMQ it is binary.
		size += "iB"
	}
	return c.do(request, row{"value": size}, nil)
}

func setFraction(c *call, request, text string, most float64) error {
	if fraction, err := strconv.ParseFloat(text, 64); err == nil && fraction >= 0 && fraction <= most {
		return c.do(request, row{"value": strconv.FormatFloat(100*fraction, 'f', -1, 64) + "%"}, nil)
	}
	return fmt.Errorf("%q is not a number from 0 to %v", text, most)
}

func node(c *call) (row, error) {
	nodes, err := get[[]row](c, "/nodes")
	if err != nil {
		return nil, err
	} else if len(nodes) == 0 {
		return nil, errors.New("the server lists no node")
	}
	return nodes[0], nil
}

func awaitStartup(c *call) error {
	const pause = 100 * time.Millisecond
	for deadline := time.Now().Add(c.timeout); ; time.Sleep(pause) {
		n, err := node(c)
		if _, refused := errors.AsType[*refusal](err); refused || n["running"] == true {
			return err
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("the broker has not started in %v", c.timeout), err)
		}
	}
}

func status(c *call) error {
	n, err := node(c)
	if err != nil {
		return err
	}
	if n["running"] == true {
		overview, err := get[row](c, "/overview")
		if err != nil {
			return err
		}
		for _, name := range []string{"product_version", "rabbitmq_version", "cluster_name", "listeners", "object_totals", "queue_totals"} {
			n[name] = overview[name]
		}
	}
	if c.format == "json" {
		c.printf("%s", encode(n))
		return nil
	}
	text := func(path string) string { return cell(column{path: path}.of(n)) }
	number := func(name string) uint64 {
		value, _ := strconv.ParseUint(text(name), 10, 64)
		return value
	}
	size := func(name string) string { return humanize.IBytes(number(name)) }
	c.printf("Node:       %s, process %s", text("name"), text("os_pid"))
	if n["running"] != true {
		c.printf("Broker:     stopped")
		return nil
	}
	limit, alarms := "no limit", map[string]string{"true": "; ALARM: publishers are blocked"}
	if number("mem_limit") > 0 {
		limit = "limit " + size("mem_limit")
	}
	c.printf("Broker:     running for %v", (time.Duration(number("uptime")) * time.Millisecond).Round(time.Second))
	c.printf("Version:    %s, as RabbitMQ %s", cmp.Or(text("product_version"), "unknown"), text("rabbitmq_version"))
	c.printf("Memory:     %s used, %s%s", size("mem_used"), limit, alarms[text("mem_alarm")])
	c.printf("Disk:       %s free, reserve %s%s", size("disk_free"), size("disk_free_limit"), alarms[text("disk_free_alarm")])
	c.printf("Clients:    %s connections, %s channels, %s consumers",
		text("object_totals.connections"), text("object_totals.channels"), text("object_totals.consumers"))
	c.printf("Queues:     %s, with %s messages ready and %s unacknowledged",
		text("object_totals.queues"), text("queue_totals.messages_ready"), text("queue_totals.messages_unacknowledged"))
	listeners, _ := n["listeners"].([]any)
	for _, each := range listeners {
		l, _ := each.(row)
		c.printf("Listening:  %s on %s", cell(l["protocol"]), cmp.Or(cell(l["path"]), net.JoinHostPort(cell(l["ip_address"]), cell(l["port"]))))
	}
	return nil
}
