// Package platform holds the system calls that Linux and macOS make in different ways.
package platform
