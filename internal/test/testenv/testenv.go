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

// Arithmetic skips a test under -short, which is how the race detector is run. It is for
// one whose time goes to plain loops or to a compiler, where the detector has nothing to find.
func Arithmetic(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("it is too long for -short")
	}
}

// Exhaustive is both.
func Exhaustive(tb testing.TB) {
	tb.Helper()
	Long(tb)
	Arithmetic(tb)
}
