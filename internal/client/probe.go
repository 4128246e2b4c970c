package client

import (
	"context"
	"errors"
	"net/http"
)

// Probe returns nil if the gateway answers a GET of the path with 200. It sends no login.
func Probe(ctx context.Context, target Target, path string) error {
	server, err := target.HTTP()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
	if err != nil {
		return err
	}
	response, err := server.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(refusal(response).cause)
	}
	return nil
}
