package broker

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"postern/message"
)

// cleanName drops line breaks from a name, as RabbitMQ does.
var cleanName = strings.NewReplacer("\n", "", "\r", "").Replace

// checkNewName is for a name that a client chooses.
func checkNewName(r resource) error {
	if len(r.name) > message.MaxName {
		return PreconditionFailed.Errorf("the %s's name is longer than %d bytes", r.kind, message.MaxName)
	}
	if strings.HasPrefix(r.name, "amq.") {
		return AccessRefused.Errorf("%s name '%s' contains reserved prefix 'amq.*'", r.kind, r.name)
	}
	return nil
}

// CheckName refuses a name that a client could not send, or JSON could not keep.
func CheckName(name string) error {
	switch {
	case name == "" || len(name) > message.MaxName:
		return fmt.Errorf("the name must be 1 to %d bytes long", message.MaxName)
	case !utf8.ValidString(name) || cleanName(name) != name:
		return errors.New("the name must be UTF-8, with no line break")
	}
	return nil
}

// madeUpName returns a name that nobody else has, in RabbitMQ's form.
func madeUpName(prefix string) string {
	var random [16]byte
	rand.Read(random[:])
	return prefix + base64.RawURLEncoding.EncodeToString(random[:])
}
