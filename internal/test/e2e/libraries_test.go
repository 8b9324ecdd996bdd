package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func TestACuDNNThatHasDroppedTheGPUGivesWayToTheNext(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	newer := t.TempDir()
	compiler := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-xc", "-", "-o", filepath.Join(newer, "libcudnn.so.9"))
	compiler.Stdin = strings.NewReader("long cudnnGetVersion() { return 91100; }")
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	env := emulator.Env(t, 1, emulator.CuDNN+"on", "GPUBENCH_EMULATED_COMPUTE=70")
	env[0] = strings.Replace(env[0], "=", "="+newer+":", 1)
	u := newUser(t, env...)
	u.run(0, "doctor").says("9.10.2 at ")
	if config := u.run(0, briefly(u, "--kernels cudnn")...).runs()[0].Config; config.CuDNN != "9.10.2" {
		t.Errorf("the run had %+v", config)
	}
}
