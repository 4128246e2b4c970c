package ctl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"postern/internal/client"
	"postern/internal/control"
)

// A Server says which server to talk to.
type Server struct {
	// DataDir leads to a server on this machine, unless Remote has a URL.
	DataDir string
	Remote  client.Target
	// AskPassword takes the login's password from the terminal or standard input.
	AskPassword bool
}

// An api is the way to a server's management API.
type api struct {
	*client.HTTPServer
	local bool
}

func (s *Server) connect(c *Console) (*api, error) {
	if s.Remote.URL == "" {
		transport := &http.Transport{DialContext: s.dialLocal}
		return &api{&client.HTTPServer{URL: "http://localhost", Client: http.Client{Transport: transport}}, true}, nil
	}
	remote, err := s.Remote.HTTP()
	if err == nil && s.AskPassword {
		remote.Password, err = c.password("Password of " + printable(remote.User))
	}
	return &api{remote, false}, err
}

func (s *Server) dialLocal(ctx context.Context, _, _ string) (net.Conn, error) {
	connection, err := control.Dial(ctx, s.DataDir)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		err = fmt.Errorf("no server is running on %s; name its directory with --data-dir, or its management address with --url", s.DataDir)
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%s belongs to another user; run this as the server's user, or log in with --url", s.DataDir)
	}
	return connection, err
}

// A refusal is an answer that is no success.
type refusal struct {
	Kind   string `json:"error"`
	Reason string `json:"reason"`
	Steps  []row  `json:"steps"` // of a replay
}

func (r *refusal) Error() string { return printable(r.Reason) }

// isAbsence reports whether the server found nothing at a path, and did not say what.
func isAbsence(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && (r.Kind == "Object Not Found" || strings.HasSuffix(r.Reason, "_not_found"))
}

// open returns the content of a success. The path follows /api, and content may be nil.
func (a *api) open(ctx context.Context, method, path string, header http.Header, content io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.URL+"/api"+path, content)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	if request.Header.Set("Content-Type", "application/json"); !a.local {
		request.SetBasicAuth(a.User, a.Password)
	}
	response, err := a.Client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	const maxRefusalSize = 16 << 20
	r := new(refusal)
	if decode(io.LimitReader(response.Body, maxRefusalSize), r) != nil || r.Reason == "" {
		r.Reason = response.Status + "; is --url the address of --management?"
	} else if r.Kind == "not_authorized" {
		r.Reason += "; log in with --user and --ask-password"
	}
	return nil, r
}

// decode keeps numbers as they were written.
func decode(content io.Reader, into any) error {
	decoder := json.NewDecoder(content)
	decoder.UseNumber()
	return decoder.Decode(into)
}
