package api

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// exposedHeaders are those of an answer that another site's page may read.
const exposedHeaders = "Postern-Error, Postern-Message-Id, Postern-Message-Count, Retry-After, *"

// parseOrigin spells an origin as a browser sends it.
func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Scheme == "" || u.Host == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) ||
		strings.Contains(u.Host, "*") || headerSafe(u.Host) != u.Host {
		return "", fmt.Errorf("bad origin %q: write https://HOST or https://HOST:PORT, in ASCII, with no path or wildcard", text)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, defaultPort), nil
}

// shareWith lets pages of these origins call next and read its answers. They
// must send the login themselves: one that the browser remembers is not allowed.
func (s *Server) shareWith(origins []string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header, origin := w.Header(), r.Header.Get("Origin")
		allowed := slices.Contains(origins, origin)
		header.Set("Vary", "Origin")
		if allowed {
			header.Set("Access-Control-Allow-Origin", origin)
		}
		switch preflight := r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""; {
		case preflight && allowed:
			// Any header will do, such as a tracing library's: the gateway ignores those it does not know.
			header.Set("Vary", "Origin, Access-Control-Request-Headers")
			header["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
			header.Set("Access-Control-Allow-Methods", "POST, PUT")
			header.Set("Access-Control-Max-Age", "7200")
			w.WriteHeader(http.StatusNoContent)
			s.requests.count(r.Method, http.StatusNoContent)
		case preflight:
			s.requests.count(r.Method, writeProblem(w, errCrossSite))
		case allowed:
			header.Set("Access-Control-Expose-Headers", exposedHeaders)
			fallthrough
		default:
			next(w, r)
		}
	}
}
