package loadtest

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"time"
)

//go:embed publish.php
var phpScript string

// PHP has real PHP connect, publish one persistent message and wait until it is
// confirmed, again and again. It uses curl if Options.HTTP is set, and php-amqp
// otherwise. The script times itself, and that is the latency.
type PHP struct {
	Size   int
	Queues Queues // one queue, on the default exchange
}

// A phpJob is the script's argument.
type phpJob struct {
	Size     int    `json:"size"`
	URL      string `json:"url"`
	Socket   string `json:"socket"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
	Vhost    string `json:"vhost"`
	Login    string `json:"login"`
	Password string `json:"password"`
	Queue    string `json:"queue"`
}

// Run implements [Workload].
func (w PHP) Run(ctx context.Context, o Options) (Result, error) {
	if err := errors.Join(o.validate(), Messages{Size: w.Size}.validate()); err != nil {
		return Result{}, err
	}
	if o.HTTP != "" {
		return w.Queues.behindGateway(o, func(target *url.URL, queues *queueSet) (Result, error) {
			return runPHP(ctx, o, phpJob{Size: w.Size, URL: target.String(), Socket: o.Socket}, queues)
		})
	}
	w.Queues.Count, w.Queues.Exchange = 1, "default"
	return w.Queues.with(o.AMQP, func(queues *queueSet) (Result, error) {
		uri := queues.uri
		return runPHP(ctx, o, phpJob{w.Size, "", "", uri.Host, uri.Port, uri.Vhost, uri.Username, uri.Password, queues.names[0]}, queues)
	})
}

// runPHP sends the script a job for each message, and reads back the nanoseconds it took.
func runPHP(ctx context.Context, o Options, job phpJob, queues *queueSet) (Result, error) {
	lifetime, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer kill()
	php := exec.CommandContext(lifetime, "php", "-d", "display_errors=stderr", "-r", strings.TrimPrefix(phpScript, "<?php"))
	var complaints strings.Builder
	php.Stderr = &complaints
	stdin, inErr := php.StdinPipe()
	stdout, outErr := php.StdoutPipe()
	if err := errors.Join(inErr, outErr, php.Start()); err != nil {
		return Result{}, fmt.Errorf("starting PHP, which needs the curl and amqp extensions: %w", err)
	}
	jobs, timings := json.NewEncoder(stdin), bufio.NewReader(stdout)
	var latency Histogram
	publish := func() error {
		if err := jobs.Encode(job); err != nil {
			return err
		}
		var took time.Duration
		_, err := fmt.Fscanln(timings, &took)
		latency.Record(took)
		return err
	}
	result, err := measure(ctx, o, []sender{oneAtATime(publish, kill)}, queues)
	result.Latency = &latency
	kill()
	php.Wait() //nolint:errcheck // It was killed.
	if err != nil && complaints.Len() > 0 {
		err = fmt.Errorf("%w; PHP said: %s", err, &complaints)
	}
	return result, err
}
