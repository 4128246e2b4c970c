//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	containerBytes = peakLimitMiB << 20
	// alarmPercent is the default of --memory-limit.
	alarmPercent = 60
)

// checkContainer gives the server no flag, only a cgroup. In it, a backlog several
// times as large must pass, and idle connections must raise the alarm before the
// kernel kills anything.
func checkContainer(ctx context.Context, s *subject) (err error) {
	group, err := makeCgroup(containerBytes)
	if err != nil {
		return fmt.Errorf("making a cgroup (see -cgroup): %w", err)
	}
	defer func() {
		s.Kill()
		err = errors.Join(err, os.Remove(group))
	}()
	s.Wrapper = []string{"/bin/sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group}
	if _, err := s.crash(ctx); err != nil {
		return err
	}
	limit, err := s.Metric("rabbitmq_resident_memory_limit_bytes")
	if err != nil {
		return err
	}
	const want = containerBytes * alarmPercent / 100
	s.row("The alarm's limit in a cgroup of "+mebibytes(containerBytes), mebibytes(int64(limit)), mebibytes(want), int64(limit) == want)

	b := backlog{kind: "messages of 1 KiB", count: scaled(1_000_000), size: 1 << 10, properties: persistent}
	if _, err := b.fill(s.AMQP); err != nil {
		return err
	}
	if _, err := b.drain(s.AMQP, backlogQueue); err != nil {
		return err
	}
	s.peak(fmt.Sprintf("The same, with %v filled and drained", b))

	var held crowd
	defer held.close()
	for s.expectAnswer(http.StatusServiceUnavailable) != nil {
		if len(held) >= 15_000 {
			return errors.New("publishers were never blocked")
		}
		for range 200 {
			connection, err := s.openConsumer(0)
			if err != nil {
				return err
			}
			held = append(held, connection)
		}
		time.Sleep(100 * time.Millisecond) // The server looks at its memory four times a second.
	}
	if alarm, err := s.Metric("rabbitmq_alarms_memory_used_watermark"); alarm != 1 {
		return cmp.Or(err, errors.New("publishers were blocked, but not by the memory alarm"))
	}
	count := len(held)
	held.close()
	if err := eventually(ctx, patience, func() error { return s.expectAnswer(http.StatusNoContent) }); err != nil {
		return fmt.Errorf("publishing did not resume: %w", err)
	}
	s.peak("The same, blocked by " + number(count) + " connections until they left")
	return nil
}

func (s *subject) expectAnswer(status int) error {
	client := http.Client{Timeout: patience}
	response, err := client.Post(s.url(), "text/plain", strings.NewReader("probe"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		return fmt.Errorf("a publish got %s", response.Status)
	}
	return nil
}

// makeCgroup returns the directory of a new cgroup, of either version, with a memory limit.
func makeCgroup(bytes int) (string, error) {
	parent, err := parentCgroup()
	if err != nil {
		return "", err
	}
	group, err := os.MkdirTemp(parent, "postern-scale-")
	if err != nil {
		return "", err
	}
	for _, name := range []string{"memory.max", "memory.limit_in_bytes"} {
		if _, err = os.Stat(filepath.Join(group, name)); err == nil {
			err = os.WriteFile(filepath.Join(group, name), []byte(strconv.Itoa(bytes)), 0)
			break
		}
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("%s gives its children no memory limit: %w", parent, err), os.Remove(group))
	}
	return group, nil
}

func parentCgroup() (string, error) {
	if *cgroupDir != "" {
		return *cgroupDir, nil
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	for _, version := range []struct{ mark, mount string }{{":memory:", "/sys/fs/cgroup/memory"}, {"0::", "/sys/fs/cgroup"}} {
		if _, rest, found := strings.Cut(string(memberships), version.mark); found {
			path, _, _ := strings.Cut(rest, "\n")
			return filepath.Join(version.mount, path), nil
		}
	}
	return "", cmp.Or(err, errors.New("this process is in none"))
}
