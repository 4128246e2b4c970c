package ctl

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/pflag"
)

const policyColumns = "vhost name pattern apply-to definition priority"

var settingVerbs = []verb{
	{
		usage: "list_policies", summary: "List policies",
		list: &listing{path: "/policies/{vhost}", note: "Listing policies for vhost {vhost} ...", usual: policyColumns},
	}, {
		usage: "set_policy POLICY PATTERN JSON", summary: "Give settings to the queues or exchanges whose names match", options: policyOptions("all"),
		request: "PUT /policies/{vhost}/{policy}", body: policy, done: "Set the policy {policy} in vhost {vhost}",
	}, {
		usage: "clear_policy POLICY", summary: "Delete a policy",
		request: "DELETE /policies/{vhost}/{policy}", done: "Cleared the policy {policy} in vhost {vhost}",
	}, {
		usage: "list_operator_policies", summary: "List operator policies",
		list: &listing{path: "/operator-policies/{vhost}", note: "Listing operator policies for vhost {vhost} ...", usual: policyColumns},
	}, {
		usage: "set_operator_policy NAME PATTERN JSON", summary: "Cap what arguments and policies ask for", options: policyOptions("queues"),
		request: "PUT /operator-policies/{vhost}/{name}", body: policy, done: "Set the operator policy {name} in vhost {vhost}",
	}, {
		usage: "clear_operator_policy NAME", summary: "Delete an operator policy",
		request: "DELETE /operator-policies/{vhost}/{name}", done: "Cleared the operator policy {name} in vhost {vhost}",
	}, {
		usage: "list_parameters", summary: "List a vhost's shovels and other parameters", run: listParameters,
	}, {
		usage: "set_parameter COMPONENT NAME JSON", summary: "Set a parameter, such as a shovel",
		request: "PUT /parameters/{component}/{vhost}/{name}", body: jsonValue, done: "Set the parameter {name} of {component} in vhost {vhost}",
	}, {
		usage: "clear_parameter COMPONENT NAME", summary: "Delete a parameter",
		request: "DELETE /parameters/{component}/{vhost}/{name}", done: "Cleared the parameter {name} of {component} in vhost {vhost}",
	}, {
		usage: "list_global_parameters", summary: "List global parameters",
		list: &listing{path: "/global-parameters", note: "Listing global runtime parameters ...", usual: "name value"},
	}, {
		usage: "set_global_parameter NAME JSON", summary: "Set a global parameter",
		request: "PUT /global-parameters/{name}", body: jsonValue, done: "Set the global parameter {name}",
	}, {
		usage: "clear_global_parameter NAME", summary: "Delete a global parameter",
		request: "DELETE /global-parameters/{name}", done: "Cleared the global parameter {name}",
	}, {
		usage: "shovel_status [COLUMN...]", summary: "Show what every shovel and outbox is doing",
		list: &listing{
			path: "/shovels", note: "Listing shovels ...", usual: "vhost name state forwarded pending parked reason",
			more: "type timestamp last_error last_error_at src_uri src_queue src_exchange dest_uri dest_queue dest_exchange",
		},
	}, {
		usage: "restart_shovel SHOVEL", summary: "Stop a shovel and start it again",
		request: "DELETE /shovels/vhost/{vhost}/{shovel}/restart", done: "Restarted the shovel {shovel} in vhost {vhost}",
	}, {
		usage: "delete_shovel SHOVEL", summary: "Delete a shovel",
		request: "DELETE /shovels/vhost/{vhost}/{shovel}", done: "Deleted the shovel {shovel} in vhost {vhost}",
	},
	{usage: "export_definitions FILE", summary: "Write all definitions, or with -p one vhost's, to a file or to -", run: exportDefinitions},
	{
		usage: "import_definitions [FILE]", summary: "Load definitions from a file or standard input: all of them, or none",
		run: importDefinitions, done: "Imported the definitions",
	},
}

func policyOptions(usualTarget string) func(*pflag.FlagSet) {
	return func(f *pflag.FlagSet) {
		f.Int("priority", 0, "of the policies that match, the one with the highest `number` counts")
		f.String("apply-to", usualTarget, "`kind` of object: all, exchanges, queues, classic_queues or quorum_queues")
	}
}

func policy(c *call) row {
	return row{"pattern": c.named["pattern"], "definition": json.RawMessage(c.named["json"]), "priority": c.number("priority"), "apply-to": c.option("apply-to")}
}

func jsonValue(c *call) row { return row{"value": json.RawMessage(c.named["json"])} }

// listParameters picks the vhost itself, since the API asks for a component first.
func listParameters(c *call) error {
	parameters, err := get[[]row](c, "/parameters")
	if err != nil {
		return err
	}
	c.say("Listing runtime parameters for vhost {vhost} ...")
	c.table(columnsOf("component name value"), slices.DeleteFunc(parameters, func(p row) bool { return p["vhost"] != c.named["vhost"] }))
	return nil
}

func definitionsPath(c *call) string {
	if c.flags.Changed("vhost") {
		return "/definitions/{vhost}"
	}
	return "/definitions"
}

func exportDefinitions(c *call) error {
	definitions, err := get[json.RawMessage](c, definitionsPath(c))
	if err != nil {
		return err
	}
	var indented bytes.Buffer // so that two exports can be compared by line
	if err := json.Indent(&indented, definitions, "", "  "); err != nil {
		return err
	}
	text := printableJSON(indented.Bytes()) + "\n"
	if c.named["file"] == "-" {
		fmt.Fprint(c.out, text)
		return nil
	}
	if err := os.WriteFile(c.named["file"], []byte(text), 0o600); err != nil { // It holds password hashes.
		return err
	}
	c.say("Exported the definitions to {file}")
	return nil
}

func importDefinitions(c *call) error {
	source := c.in
	if name, given := c.named["file"]; given && name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	answer, err := c.open("POST "+definitionsPath(c), source)
	if err != nil {
		return err
	}
	return answer.Close()
}
