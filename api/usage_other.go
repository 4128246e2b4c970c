//go:build !unix

package api

// processUsage leaves getrusage's fields zero, for want of that call.
func processUsage() statsDocument { return statsDocument{} }
