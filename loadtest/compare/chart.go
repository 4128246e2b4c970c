//go:build linux

package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
)

// drawChart returns an SVG with a bar for each ratio to RabbitMQ, on a logarithmic scale.
func drawChart(ratios table) []byte {
	const width, labels, perDecade, pitch, top = 950, 480, 150, 17, 44
	ratios = slices.DeleteFunc(slices.Clone(ratios), func(cells []string) bool {
		return cells[3] != rabbitMQ.name && cells[3] != plainGateway.name
	})
	position := func(times string) float64 {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(times, "×"), 64)
		return labels + perDecade*math.Log10(min(max(n, 1), 400))
	}
	bottom := top + pitch*len(ratios)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%d" y="16" text-anchor="middle">Times as fast as RabbitMQ, or a plain gateway before it. A stroke marks the target; an orange bar misses it.</text>
`, width, bottom+8, width/2)
	for _, times := range []string{"1×", "2×", "5×", "10×", "20×", "50×", "100×"} {
		svg = fmt.Appendf(svg, `<path d="M%.0f %d V%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%s</text>`+"\n",
			position(times), top-2, bottom, top-6, times)
	}
	for i, cells := range ratios {
		y, ratio, target, colour := top+i*pitch, cells[5], cells[6], "#2b6cb0"
		if cells[7] == "missed" {
			colour = "#dd6b20"
		}
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labels-8, y+11, html.EscapeString(cells[1]+" · "+cells[0]))
		svg = fmt.Appendf(svg, `<path d="M%d %d H%.0f" stroke="%s" stroke-width="12"/>`, labels, y+7, position(ratio), colour)
		if target != "" {
			svg = fmt.Appendf(svg, `<path d="M%.0f %d v14" stroke="#000" stroke-width="2"/>`, position(target), y)
		}
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%s</text>`+"\n", max(position(ratio), position(target))+5, y+11, ratio)
	}
	return append(svg, "</svg>\n"...)
}
