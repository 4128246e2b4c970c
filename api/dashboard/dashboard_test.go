package dashboard

import (
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func ask(site Site, method, target, entityTag string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
	r.Header.Set("If-None-Match", entityTag)
	site.ServeHTTP(w, r)
	return w
}

// Following every reference from the two pages must reach every file, and nothing else.
func TestEveryFileIsUsedAndEveryReferenceIsRelative(t *testing.T) {
	reference := regexp.MustCompile(`(?:href=|src=|\bfrom )"([^"]+\.\w+)"`)
	reached := map[string]bool{}
	var follow func(site Site, urlPath string)
	follow = func(site Site, urlPath string) {
		if reached[site.file(urlPath)] {
			return
		}
		w := ask(site, "GET", urlPath, "")
		if w.Code != http.StatusOK || w.Header().Get("Content-Type") == "" || w.Header().Get("Content-Security-Policy") != policy {
			t.Fatalf("%s: %d %v", urlPath, w.Code, w.Header())
		}
		reached[site.file(urlPath)] = true
		for _, match := range reference.FindAllStringSubmatch(w.Body.String(), -1) {
			if strings.HasPrefix(match[1], "/") || strings.Contains(match[1], ":") {
				t.Errorf("%s refers to %s", urlPath, match[1])
			}
			follow(site, path.Join(path.Dir(urlPath), match[1]))
		}
	}
	follow(Management, "/")
	follow(Gateway, "/")
	for name := range entityTags() {
		if !reached[name] {
			t.Errorf("nothing refers to %s", name)
		}
	}
}

func TestStatuses(t *testing.T) {
	entityTag := ask(Management, "GET", "/", "").Header().Get("Etag")
	for _, c := range []struct {
		site                      Site
		method, target, entityTag string
		want                      int
	}{
		{Management, "HEAD", "/", "", http.StatusOK},
		{Management, "GET", "/", entityTag, http.StatusNotModified},
		{Gateway, "GET", "/", entityTag, http.StatusOK},
		{Management, "POST", "/", "", http.StatusMethodNotAllowed},
		{Management, "GET", "/assets/", "", http.StatusNotFound},
		{Management, "GET", "/assets/parts", "", http.StatusNotFound},
		{Gateway, "GET", "/management.html", "", http.StatusNotFound},
		{Gateway, "GET", "/assets/../management.html", "", http.StatusNotFound},
	} {
		if got := ask(c.site, c.method, c.target, c.entityTag).Code; got != c.want {
			t.Errorf("%s %s of %s: got %d, want %d", c.method, c.target, c.site.page, got, c.want)
		}
	}
}
