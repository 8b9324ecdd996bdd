// Package home says where this program keeps a user's files: in the XDG base folders.
package home

import (
	"os"
	"os/user"
	"path/filepath"

	"github.com/adrg/xdg"
)

// Folder is HOME or, where that is not set, as under env -i or in a system service, the account's home.
func Folder() string {
	if folder := os.Getenv("HOME"); folder != "" {
		return folder
	}
	if account, err := user.Current(); err == nil && account.HomeDir != "" {
		return account.HomeDir
	}
	return xdg.Home
}

// Data is the folder of the history.
func Data() string { return own("XDG_DATA_HOME", xdg.DataHome) }

// Config is the folder of the user's presets and the console's choices.
func Config() string { return own("XDG_CONFIG_HOME", xdg.ConfigHome) }

// Cache is the folder of the downloaded datasets.
func Cache() string { return own("XDG_CACHE_HOME", xdg.CacheHome) }

func own(variable, base string) string {
	if xdg.Home == "/" && !filepath.IsAbs(os.Getenv(variable)) { // without HOME, xdg takes / for the home
		base = filepath.Join(Folder(), base)
	}
	return filepath.Join(base, "gpubench-tui")
}
