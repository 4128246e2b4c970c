//go:build integration

package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience is how long any one step may take. After a slow answer, the dashboard rests for up to 30 seconds.
const patience = time.Minute

// A Page is the one tab of a browser that closes when its test ends. A step that
// goes wrong ends the test. An uncaught exception or a breach of the page's
// Content-Security-Policy fails it.
type Page struct {
	t testing.TB
	// Context is for what chromedp can do and a Page cannot.
	Context context.Context
}

// Open starts a browser with a new profile.
func Open(t testing.TB) *Page {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("this test needs Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.WindowSize(1280, 900), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // Chromium's sandbox refuses root.
	allocator, closeAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(closeAllocator)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting %s: %v", path, err)
	}
	messages, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("in the browser: %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeBrowser()
		<-watched
	})
	return &Page{t, ctx}
}

// Run runs an action of chromedp and returns its result.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.Context, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

// Call calls a JavaScript function with arguments that pass as JSON, and awaits its result.
func Call[T any](p *Page, function string, arguments ...any) T {
	p.t.Helper()
	return Run(p, chromedp.Evaluate[T](p.application(function, arguments), chromedp.EvalAwaitPromise))
}

func (p *Page) application(function string, arguments []any) string {
	p.t.Helper()
	list, err := json.Marshal(append([]any{}, arguments...))
	if err != nil {
		p.t.Fatal(err)
	}
	return fmt.Sprintf("(%s)(...%s)", function, list)
}

// Visit loads a URL.
func (p *Page) Visit(url string) {
	p.t.Helper()
	Run(p, chromedp.Navigate(url))
}

// Await calls a JavaScript function until it returns something truthy, and returns that. It may
// wait across a reload. The page can change between any two calls, so look and act in one.
func Await[T any](p *Page, function string, arguments ...any) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.Context, patience)
	defer cancel()
	call := p.application(function, arguments)
	for {
		results, err := chromedp.Run(ctx, chromedp.Evaluate[[]T]("["+call+"].filter(Boolean)"))
		if len(results) > 0 && err == nil {
			return results[0]
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			p.t.Fatalf("waiting for %s: %v; the page says:\n%s", call, err, Call[string](p, "() => document.body.innerText"))
		}
	}
}

// Until is [Await] for a condition.
func (p *Page) Until(function string, arguments ...any) {
	p.t.Helper()
	Await[bool](p, "(...all) => !!("+function+")(...all)", arguments...)
}

// UntilText waits for an element that the CSS selector matches to show the text.
func (p *Page) UntilText(selector, text string) {
	p.t.Helper()
	p.Until("(selector, text) => [...document.querySelectorAll(selector)].some(e => e.innerText.includes(text))", selector, text)
}

// Type sends keystrokes to whatever has the focus. Package chromedp/kb names the special keys.
func (p *Page) Type(keys string) {
	p.t.Helper()
	Run(p, chromedp.KeyEvent(keys))
}
