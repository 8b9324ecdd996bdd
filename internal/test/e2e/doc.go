// Package e2e tests the real binary, as a user runs it. It holds only tests.
package e2e
