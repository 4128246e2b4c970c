package auth

import (
	"fmt"
	"regexp"
	"strings"
)

// An Action is something that a user may be allowed to do.
type Action uint8

// The actions. Topic permissions have only Write and Read.
const (
	Configure Action = iota
	Write
	Read
	actionCount
)

// String returns the action's name in RabbitMQ's errors and files.
func (a Action) String() string { return [...]string{"configure", "write", "read"}[a] }

// A Permission is an entry of "permissions" in a RabbitMQ definitions file. It
// lets a user into a vhost. Each action has a regular expression that must
// match somewhere in the name of the queue or exchange; an empty one allows no
// name. The default exchange goes by "amq.default".
type Permission struct {
	User      string `json:"user"`
	VHost     string `json:"vhost"`
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

// Validate reports whether the expressions compile.
func (p Permission) Validate() error {
	_, err := p.compile()
	return err
}

type grant struct {
	record   Permission
	patterns [actionCount]pattern
}

func (p Permission) compile() (_ *grant, err error) {
	g := &grant{record: p}
	for action, expression := range [...]string{p.Configure, p.Write, p.Read} {
		if g.patterns[action], err = CompilePattern(expression); err != nil {
			return nil, fmt.Errorf("the %s permission of user '%s' in vhost '%s': %w", Action(action), p.User, p.VHost, err)
		}
	}
	return g, nil
}

// A TopicPermission is an entry of "topic_permissions" in a RabbitMQ
// definitions file. It narrows the routing keys that a user may publish with or
// bind to on one topic exchange. In its expressions {username}, {vhost} and
// {client_id} stand for those values, as literal text.
type TopicPermission struct {
	User     string `json:"user"`
	VHost    string `json:"vhost"`
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}

// Validate reports whether the expressions compile.
func (p TopicPermission) Validate() error {
	_, err := p.compile("")
	return err
}

const clientIDVariable = "{client_id}"

type topicGrant struct {
	record   TopicPermission
	patterns [actionCount]pattern
	// clientID is the one that the patterns were compiled for, if perClient.
	clientID  string
	perClient bool
}

// compile leaves {client_id} as it is for a client without one, as RabbitMQ does.
func (p TopicPermission) compile(clientID string) (_ *topicGrant, err error) {
	variables := []string{"{username}", regexp.QuoteMeta(p.User), "{vhost}", regexp.QuoteMeta(p.VHost)}
	if clientID != "" {
		variables = append(variables, clientIDVariable, regexp.QuoteMeta(clientID))
	}
	expander := strings.NewReplacer(variables...)
	g := &topicGrant{record: p, clientID: clientID}
	g.patterns[Configure] = matchNone
	for i, expression := range [...]string{p.Write, p.Read} {
		action := Write + Action(i)
		g.perClient = g.perClient || strings.Contains(expression, clientIDVariable)
		if g.patterns[action], err = CompilePattern(expander.Replace(expression)); err != nil {
			return nil, fmt.Errorf("the %s permission of user '%s' for topics of exchange '%s' in vhost '%s': %w",
				action, p.User, p.Exchange, p.VHost, err)
		}
	}
	return g, nil
}
