// Package testenv finds the outside tools that some tests need, and keeps the longest tests for CI.
package testenv

import (
	"os"
	"testing"
)

// Need returns the value of an environment variable that locates a tool, which is otherwise Missing.
func Need(tb testing.TB, variable, what string) string {
	tb.Helper()
	value := os.Getenv(variable)
	if value == "" {
		Missing(tb, "set "+variable+" to "+what)
	}
	return value
}

// Missing skips a test for want of a tool, except in CI, where it fails.
func Missing(tb testing.TB, remedy string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal("CI must run this test: " + remedy)
	}
	tb.Skip(remedy)
}

// Long skips a test outside CI, so that a first go test stays under four minutes on two cores.
func Long(tb testing.TB) {
	tb.Helper()
	if os.Getenv("CI") == "" {
		tb.Skip("only CI runs it; set CI=true to run it here")
	}
}

// Exhaustive is Long for a test that takes too much time or memory for the race detector too.
func Exhaustive(tb testing.TB) {
	tb.Helper()
	if Long(tb); testing.Short() {
		tb.Skip("it is too long for -short")
	}
}
