package api

import (
	"bufio"
	"bytes"
	"net/http"
	"strconv"

	"postern/gateway"
)

// A failureDocument is one message of a batch that was not confirmed.
type failureDocument struct {
	Index int `json:"index"`
	Line  int `json:"line"`
	problemDocument
}

// writeFailures answers for a batch that was not confirmed whole. The list can
// be far longer than the request was, so it is never in memory all at once.
func writeFailures(w http.ResponseWriter, receipt *gateway.Receipt, problem *gateway.Problem) int {
	defer receipt.Release()
	document := describeProblem(problem)
	setProblemHeaders(w.Header(), &document)
	setContentHeaders(w.Header(), problemType)
	w.WriteHeader(document.Status)

	// A bufio.Writer keeps its first error, and a caller that has gone cannot be told.
	body := bufio.NewWriter(w)
	_, _ = body.Write(bytes.TrimSuffix(encodeJSON(document), []byte("}\n")))
	_, _ = body.WriteString(`,"confirmed":` + strconv.Itoa(receipt.Confirmed) + `,"failures":[` + "\n")
	for i, failure := range receipt.Failures {
		if i > 0 {
			_ = body.WriteByte(',')
		}
		_, _ = body.Write(encodeJSON(failureDocument{failure.Index, failure.Line, describeProblem(failure.Problem)}))
	}
	_, _ = body.WriteString("]}\n")
	_ = body.Flush()
	return document.Status
}
