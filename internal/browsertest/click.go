//go:build integration

package browsertest

import (
	"time"

	"github.com/chromedp/chromedp"
)

// aim returns the middle of an element, and keeps the next click from reaching anything else.
// The outcome is in sessionStorage because a click may reload the page.
const aim = `element => {
	window.aiming?.abort();
	const box = (element?.scrollIntoView({block: "center"}), element?.getClientRects()[0]);
	if (!box) return;
	sessionStorage.click = "missed";
	const {signal} = window.aiming = new AbortController();
	const stop = event => (event.preventDefault(), event.stopImmediatePropagation());
	addEventListener("mousedown", event => element.contains(event.target) || stop(event), {capture: true, signal});
	addEventListener("click", event => {
		aiming.abort();
		if (!element.contains(event.target)) return stop(event);
		const land = () => sessionStorage.click = "landed";
		if (!element.hash || element.href === location.href) return land();
		sessionStorage.click = "";
		addEventListener("hashchange", land, {once: true});
	}, {capture: true, signal});
	return [box.x + box.width / 2, box.y + box.height / 2];
}`

// Click waits for a JavaScript function to return an element, and clicks it with the mouse, once.
// If the element moves or goes while the mouse is on its way, the page sees no click, and the mouse
// follows. For a link to a fragment, Click returns when the page has handled the new address.
func (p *Page) Click(function string, arguments ...any) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		at := Await[[2]float64](p, "(...all) => ("+aim+")(("+function+")(...all))", arguments...)
		Run(p, chromedp.MouseClickXY(at[0], at[1]))
		if Await[string](p, "() => sessionStorage.click") == "landed" {
			return
		}
	}
	p.t.Fatalf("the mouse cannot reach %s", p.application(function, arguments))
}
