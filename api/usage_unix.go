//go:build unix

package api

import (
	"syscall"
	"time"
)

// processUsage fills in the fields that getrusage has.
//
//nolint:unconvert // The fields are 32 bits wide on some systems.
func processUsage() (s statsDocument) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	s.MemoryUsage, s.ContextSwitches = int64(usage.Maxrss), int64(usage.Nvcsw+usage.Nivcsw)
	s.SignalsReceived, s.SwapOuts = int64(usage.Nsignals), int64(usage.Nswap)
	s.CPUTime.User = time.Duration(usage.Utime.Nano()).Seconds()
	s.CPUTime.System = time.Duration(usage.Stime.Nano()).Seconds()
	s.PageFaults.Minor, s.PageFaults.Major = int64(usage.Minflt), int64(usage.Majflt)
	s.Block.Input, s.Block.Output = int64(usage.Inblock), int64(usage.Oublock)
	return s
}
