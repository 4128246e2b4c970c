//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"time"
)

// A gateway is the URL of the HTTP listener, with the login.
type gateway string

// A post publishes with this query, and with this idempotency key unless it is empty.
type post func(query, key string, content []byte) error

func (g gateway) send(ctx context.Context, batches iter.Seq[[][]byte], publish func(post, [][]byte) error) error {
	client := http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	post := func(query, key string, content []byte) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(g)+"/-/amq.topic/"+topic+"?"+query, bytes.NewReader(content))
		if err != nil {
			return err
		}
		if request.Header.Set("Content-Type", "text/plain"); key != "" {
			request.Header.Set("Idempotency-Key", key)
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("%s: %s", response.Status, answer)
		}
		return err
	}
	for batch := range batches {
		if err := publish(post, batch); err != nil {
			return err
		}
	}
	return nil
}

func (g gateway) sendSingly(ctx context.Context, batches iter.Seq[[][]byte]) error {
	return g.send(ctx, batches, func(post post, batch [][]byte) error {
		return each(batch, func(body []byte) error { return post("", "", body) })
	})
}

func (g gateway) sendTwiceWithKeys(ctx context.Context, batches iter.Seq[[][]byte]) error {
	return g.send(ctx, batches, func(post post, batch [][]byte) error {
		return each(append(batch, batch...), func(body []byte) error { return post("", string(body[:numberWidth]), body) })
	})
}

func (g gateway) sendBatches(ctx context.Context, batches iter.Seq[[][]byte]) error {
	return g.send(ctx, batches, func(post post, batch [][]byte) error {
		return post("batch=lines", "", bytes.Join(batch, []byte("\n")))
	})
}

func (g gateway) sendDelayed(ctx context.Context, batches iter.Seq[[][]byte]) error {
	return g.send(ctx, batches, func(post post, batch [][]byte) error {
		delay := time.Second * time.Duration(1+rand.N(20))
		return post("batch=lines&delay="+delay.String(), "", bytes.Join(batch, []byte("\n")))
	})
}

// each stops at the first error.
func each[T any](items []T, do func(T) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}
