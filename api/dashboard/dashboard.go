// Package dashboard serves the files of the management dashboard and of the
// gateway's live page. They hold no data, so it checks no login: the pages get
// all that they show from routes that do.
package dashboard

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed management.html gateway.html assets
var files embed.FS

// policy allows our own files and requests, and has the browser refuse to turn
// any string into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes keeps the machine's own table, which may be wrong, out of it.
var contentTypes = map[string]string{
	".css":  "text/css; charset=utf-8",
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// A Site is a page at / and the files under /assets/. Every link in them is
// relative, so a proxy may add a prefix.
type Site struct{ page string }

// The two sites.
var (
	Management = Site{"management.html"}
	Gateway    = Site{"gateway.html"}
)

// entityTags has an entry for each file.
var entityTags = sync.OnceValue(func() map[string]string {
	tags := map[string]string{}
	// Embedded files cannot fail to be read, and directories are meant to.
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		if content, err := files.ReadFile(name); err == nil {
			tags[name] = fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))
		}
		return nil
	})
	return tags
})

// file returns the name of the file at a URL's path, or the empty string.
func (s Site) file(urlPath string) string {
	switch {
	case urlPath == "/":
		return s.page
	case strings.HasPrefix(urlPath, "/assets/") && entityTags()[urlPath[1:]] != "":
		return urlPath[1:]
	}
	return ""
}

// Has reports whether a URL's path names one of the site's files.
func (s Site) Has(urlPath string) bool { return s.file(urlPath) != "" }

func (s Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, header := s.file(r.URL.Path), w.Header()
	switch {
	case name == "":
		http.Error(w, "nothing is at this path; the dashboard is at /, and the API under /api/", http.StatusNotFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "this is the dashboard; to publish, POST to the gateway's address (--http)", http.StatusMethodNotAllowed)
	default:
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-cache") // After an upgrade, no old module may meet a new one.
		header.Set("Etag", entityTags()[name])
		http.ServeFileFS(w, r, files, name)
	}
}
