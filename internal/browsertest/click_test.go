//go:build integration

package browsertest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAClickReachesOnlyItsElement(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><body onclick="seen.push(event.target.id)" onhashchange="seen.push(location.hash)">`)
	}))
	t.Cleanup(site.Close)
	page := Open(t)
	page.Visit(site.URL)
	// Each change comes after the element is found and before the mouse is pressed.
	for change, fragment := range map[string]string{
		`link.before(Object.assign(link.cloneNode(true), {id: "decoy"}))`: "#moved",
		`link.replaceWith(link.cloneNode(true))`:                          "#replaced",
	} {
		Call[bool](page, `(href, change) => {
			document.body.innerHTML = '<a id=link style="display: block">text</a>';
			[link.href, window.seen, window.change] = [href, [], change];
			return true;
		}`, fragment, change)
		page.Click(`() => (queueMicrotask(() => { eval(change); change = "" }), link)`)
		if seen := Call[string](page, `() => seen.join(" ")`); seen != "link "+fragment {
			t.Errorf("after %s the page saw %q", change, seen)
		}
	}
}
