package auth

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"hash"
)

// RabbitMQ's names for the ways to hash a password.
const (
	SHA256 = "rabbit_password_hashing_sha256"
	SHA512 = "rabbit_password_hashing_sha512"
	MD5    = "rabbit_password_hashing_md5"
)

const saltSize = 4

var algorithms = map[string]func() hash.Hash{"": sha256.New, SHA256: sha256.New, SHA512: sha512.New, MD5: md5.New}

// HashPassword returns a password's hash in RabbitMQ's format: base64 of a
// random salt followed by SHA-256 of the salt and the password.
func HashPassword(password string) string {
	c := credential{newHash: sha256.New}
	rand.Read(c.salt[:])
	return base64.StdEncoding.EncodeToString(append(c.salt[:], c.digestOf(password)...))
}

type credential struct {
	newHash func() hash.Hash
	salt    [saltSize]byte
	digest  []byte
}

// noPassword accepts nothing, and takes as long about it as a real credential.
var noPassword = credential{newHash: sha256.New}

func parseCredential(algorithm, encoded string) (credential, error) {
	newHash := algorithms[algorithm]
	if newHash == nil {
		return credential{}, fmt.Errorf("unknown hashing_algorithm %q: use %s, %s or %s", algorithm, SHA256, SHA512, MD5)
	}
	if encoded == "" {
		return noPassword, nil
	}
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if size := newHash().Size(); err != nil || len(raw) != saltSize+size {
		return credential{}, fmt.Errorf(
			"password_hash must be base64 of a %d-byte salt and a %d-byte digest; check it and hashing_algorithm",
			saltSize, size)
	}
	return credential{newHash, [saltSize]byte(raw), raw[saltSize:]}, nil
}

func (c credential) digestOf(password string) []byte {
	h := c.newHash()
	h.Write(c.salt[:])
	h.Write([]byte(password))
	return h.Sum(nil)
}

func (c credential) accepts(password string) bool {
	return subtle.ConstantTimeCompare(c.digestOf(password), c.digest) == 1
}
