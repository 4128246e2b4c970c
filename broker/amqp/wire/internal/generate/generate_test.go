package main

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFileIsCurrent(t *testing.T) {
	t.Chdir("../..")
	table, err := os.ReadFile(tableFile)
	if err != nil {
		t.Fatal(err)
	}
	want, err := generate(string(table))
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(outputFile)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("%s is stale: run go generate ./broker/amqp/wire", outputFile)
	}
}

func TestMistakesInTheTableAreRefused(t *testing.T) {
	for _, table := range []string{"basic\n", "basic 60\n  10 qos Global:bool\n"} {
		if _, err := generate(table); err == nil {
			t.Errorf("%q was accepted", table)
		}
	}
}
