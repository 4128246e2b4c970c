package client

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	quietStart  = time.Second // short input shows no progress
	redrawEvery = 100 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// A Console tells a person how publishing goes.
type Console struct {
	Out io.Writer
	// Terminal says that Out can redraw a line, and so may show progress.
	Terminal bool

	count, bytes, total int64 // total is 0 if unknown
	unit                string
	nextDraw            time.Time
	drawn               bool
}

func (c *Console) begin(total int64) { c.total, c.nextDraw = total, time.Now().Add(quietStart) }

func (c *Console) advance(count int, unit string, bytes int) {
	c.count, c.unit, c.bytes = c.count+int64(count), unit, c.bytes+int64(bytes)
	if now := time.Now(); c.Terminal && !now.Before(c.nextDraw) {
		c.nextDraw = now.Add(redrawEvery)
		c.draw()
	}
}

func (c *Console) draw() {
	text := fmt.Sprintf("%s %s published, %s", humanize.Comma(c.count), c.unit, humanize.IBytes(uint64(c.bytes)))
	if c.total >= c.bytes && c.total > 0 {
		text += fmt.Sprintf(" of %s (%d%%)", humanize.IBytes(uint64(c.total)), 100*c.bytes/c.total)
	}
	fmt.Fprint(c.Out, eraseLine, text)
	c.drawn = true
}

// end leaves the last figures on a line of their own.
func (c *Console) end() {
	if c.drawn {
		c.draw()
		fmt.Fprintln(c.Out)
		c.drawn = false
	}
}

func (c *Console) notef(format string, args ...any) {
	c.end()
	fmt.Fprintf(c.Out, "postern: "+format+"\n", args...)
}
