// Package testenv finds the outside tools that some tests need.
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
