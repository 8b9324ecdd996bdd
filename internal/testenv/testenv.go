// Package testenv finds the outside tools that some tests need.
package testenv

import (
	"os"
	"testing"
)

// Need returns the value of an environment variable that locates a tool.
// Without it the test is skipped, except in CI, where it fails.
func Need(tb testing.TB, variable, what string) string {
	tb.Helper()
	value := os.Getenv(variable)
	if value != "" {
		return value
	}
	if os.Getenv("CI") != "" {
		tb.Fatalf("%s is not set: CI must provide %s", variable, what)
	}
	tb.Skipf("set %s to %s", variable, what)
	return ""
}
