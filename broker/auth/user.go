package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/message"
)

// A User is an entry of "users" in a RabbitMQ definitions file.
type User struct {
	Name string `json:"name"`
	// PasswordHash is as [HashPassword] makes it. If it is empty, no password
	// logs in.
	PasswordHash string `json:"password_hash"`
	// HashingAlgorithm is SHA256, SHA512 or MD5. Empty means SHA256.
	HashingAlgorithm string `json:"hashing_algorithm"`
	Tags             Tags   `json:"tags"`
	Limits           Limits `json:"limits,omitempty"`
}

// NewUser returns a user who logs in with this password.
func NewUser(name, password string, tags ...string) User {
	return User{Name: name, PasswordHash: HashPassword(password), HashingAlgorithm: SHA256, Tags: tags}
}

// UnmarshalJSON also takes "password", as RabbitMQ does, and keeps only its hash.
func (u *User) UnmarshalJSON(data []byte) error {
	type plain User
	record := struct {
		*plain
		Password string `json:"password"`
	}{plain: (*plain)(u)}
	if err := json.Unmarshal(data, &record); err != nil {
		return err
	}
	if record.Password != "" {
		u.PasswordHash, u.HashingAlgorithm = HashPassword(record.Password), SHA256
	}
	return nil
}

// Validate returns the error that [Directory.PutUser] would.
func (u User) Validate() error {
	_, err := u.credential()
	return err
}

func (u User) credential() (credential, error) {
	if u.Name == "" || len(u.Name) > message.MaxName {
		return credential{}, fmt.Errorf("a user's name must be 1 to %d bytes long", message.MaxName)
	}
	c, err := parseCredential(u.HashingAlgorithm, u.PasswordHash)
	if err != nil {
		return credential{}, fmt.Errorf("user '%s': %w", u.Name, err)
	}
	return c, nil
}

func (u User) clone() User {
	u.Tags, u.Limits = slices.Clone(u.Tags), maps.Clone(u.Limits)
	return u
}

// Tags are a user's roles, such as "administrator". In JSON they are written as
// a list, and read from a list or a comma-separated string.
type Tags []string

// MarshalJSON writes no tags as an empty list.
func (t Tags) MarshalJSON() ([]byte, error) { return json.Marshal(append([]string{}, t...)) }

// UnmarshalJSON reads either form.
func (t *Tags) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(t)) == nil {
		return nil
	}
	var text string
	if json.Unmarshal(data, &text) != nil {
		return errors.New("tags must be a list of strings, or one string with commas")
	}
	*t = nil
	for tag := range strings.SplitSeq(text, ",") {
		if tag = strings.TrimSpace(tag); tag != "" {
			*t = append(*t, tag)
		}
	}
	return nil
}

// Limits are a user's "max-connections" and "max-channels". The directory only
// keeps them.
type Limits map[string]int

// UnmarshalJSON also takes [], which is how Erlang and PHP may write no limits.
func (l *Limits) UnmarshalJSON(data []byte) error {
	var list []any
	if json.Unmarshal(data, &list) == nil && len(list) == 0 {
		*l = nil
		return nil
	}
	return json.Unmarshal(data, (*map[string]int)(l))
}
