//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestSyncFloorWritesEachBodyBeforeItAnswers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	accept, err := newSyncFloor(path)
	if err != nil {
		t.Fatal(err)
	}
	router := newRouter(accept)
	var clients sync.WaitGroup
	for i := range 200 {
		clients.Go(func() {
			body, answer := fmt.Sprintf("<%d>", i), httptest.NewRecorder()
			router.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/-/-/q", strings.NewReader(body)))
			written, err := os.ReadFile(path)
			if copies := strings.Count(string(written), body); answer.Code != http.StatusNoContent || copies != 1 {
				t.Errorf("%s got %d and is in the file %d times (%v)", body, answer.Code, copies, err)
			}
		})
	}
	clients.Wait()
}
