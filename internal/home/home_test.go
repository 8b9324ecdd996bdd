package home

import (
	"os/user"
	"path/filepath"
	"testing"

	"github.com/adrg/xdg"
)

func TestWithoutHOMEFilesGoToTheAccountsHome(t *testing.T) {
	accountHome := "/"
	if account, err := user.Current(); err == nil {
		accountHome = account.HomeDir
	}
	t.Cleanup(xdg.Reload)
	for _, c := range []struct{ home, cache, wantHome, wantCache string }{
		{"", "", accountHome, filepath.Join(accountHome, ".cache")},
		{"", "relative", accountHome, filepath.Join(accountHome, ".cache")},
		{"", "/scratch", accountHome, "/scratch"},
		{"/", "", "/", "/.cache"},
		{"/home/me", "", "/home/me", "/home/me/.cache"},
	} {
		for name, value := range map[string]string{"HOME": c.home, "XDG_CACHE_HOME": c.cache, "XDG_DATA_HOME": "", "XDG_CONFIG_HOME": ""} {
			t.Setenv(name, value)
		}
		xdg.Reload()
		want := [...]string{
			c.wantHome, filepath.Join(c.wantHome, ".local/share/gpubench-tui"), filepath.Join(c.wantHome, ".config/gpubench-tui"), c.wantCache + "/gpubench-tui",
		}
		if got := [...]string{Folder(), Data(), Config(), Cache()}; got != want {
			t.Errorf("with HOME=%s and XDG_CACHE_HOME=%s, got %q, want %q", c.home, c.cache, got, want)
		}
	}
}
