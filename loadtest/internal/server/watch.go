//go:build linux

package server

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

func (s *Server) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", s.PID(), name) }

// Memory is resident memory in bytes, as the kernel counts it.
type Memory struct {
	Resident int64
	Peak     int64 // since the start
}

// Memory fails if the process has died.
func (s *Server) Memory() (Memory, error) {
	status, err := os.ReadFile(s.proc("status"))
	var resident, peak int64
	if err == nil {
		_, figures, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscanf(figures, "%d kB\nVmRSS: %d kB", &peak, &resident)
	}
	if err != nil {
		return Memory{}, fmt.Errorf("reading the server's memory: %w", err)
	}
	return Memory{Resident: resident << 10, Peak: peak << 10}, nil
}

// Descriptors counts the open files and sockets.
func (s *Server) Descriptors() (int, error) {
	open, err := os.ReadDir(s.proc("fd"))
	return len(open), err
}

// Disk returns the bytes allocated to the data directory.
func (s *Server) Disk() (total int64, _ error) {
	const blockSize = 512
	err := filepath.WalkDir(s.DataDir, func(path string, _ fs.DirEntry, err error) error {
		var file syscall.Stat_t
		if err == nil {
			err = syscall.Lstat(path, &file)
		}
		if total += file.Blocks * blockSize; errors.Is(err, fs.ErrNotExist) { // The server removed it meanwhile.
			return nil
		}
		return err
	})
	return total, err
}

// Metric returns one of the server's metrics that has no labels, such as go_goroutines.
func (s *Server) Metric(name string) (float64, error) {
	client := http.Client{Timeout: Patience}
	response, err := client.Get("http://" + s.Metrics + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(page)) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("the server has no metric %s", name)
}
