package limits

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

type tree = map[string]string

var (
	// A machine of 10,240,000 bytes, half of them available.
	bare = tree{"proc/meminfo": "MemTotal: 10000 kB\nMemFree: 100 kB\nMemAvailable: 5000 kB\n"}

	version2 = tree{
		"proc/self/cgroup":    "0::/pod/job\n",
		"proc/self/mountinfo": "20 1 0:5 / /proc rw - proc proc rw\n30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n",
	}
	// Docker without a cgroup namespace mounts the container's own group.
	version1 = tree{
		"proc/self/cgroup": "0::/\n5:cpuset:/other\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n",
		"proc/self/mountinfo": "29 1 0:25 / /cg/unified rw - cgroup2 cgroup2 rw\n" +
			"30 1 0:26 /docker/a /cg/cpuset rw - cgroup cgroup rw,cpuset\n" +
			"31 1 0:27 /docker/a /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"32 1 0:28 /docker/a /cg/my\\040memory rw - cgroup cgroup rw,memory\n",
	}
)

func fakeSystem(t *testing.T, layers ...tree) system {
	root, files := t.TempDir(), tree{}
	for _, layer := range layers {
		maps.Copy(files, layer)
	}
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return systemAt(root)
}

func TestCores(t *testing.T) {
	for name, c := range map[string]struct {
		base, files tree
		cores       float64
		spent       time.Duration // 0 for none
	}{
		"no cgroups":     {nil, nil, 4, 0},
		"no quota":       {version2, tree{"cg/pod/job/cpu.max": "max 100000\n"}, 4, 0},
		"above the mask": {version2, tree{"cg/pod/job/cpu.max": "800000 100000\n", "cg/pod/job/cpu.stat": "usage_usec 7\n"}, 4, 0},
		"nonsense":       {version2, tree{"cg/pod/job/cpu.max": "5 0\n", "cg/pod/cpu.max": "x"}, 4, 0},
		"quota": {
			version2, tree{"cg/pod/job/cpu.max": "150000 100000\n", "cg/pod/job/cpu.stat": "usage_usec 7\nuser_usec 5\n"},
			1.5, 7 * time.Microsecond,
		},
		"ancestor's": {version2, tree{
			"cg/pod/job/cpu.max": "300000 100000\n", "cg/pod/job/cpu.stat": "usage_usec 7\n",
			"cg/pod/cpu.max": "25000 50000\n", "cg/pod/cpu.stat": "usage_usec 9\n",
		}, 0.5, 9 * time.Microsecond},
		"namespace":         {version2, tree{"proc/self/cgroup": "0::/\n", "cg/cpu.max": "200000 100000\n"}, 2, 0},
		"outside the mount": {version1, tree{"proc/self/cgroup": "4:cpu:/docker/b\n", "cg/b/cpu.max": "1 1\n"}, 4, 0},
		"v1 no quota":       {version1, tree{"cg/cpu/cpu.cfs_quota_us": "-1\n", "cg/cpu/cpu.cfs_period_us": "100000\n"}, 4, 0},
		"v1 quota": {version1, tree{
			"cg/cpu/cpu.cfs_quota_us": "250000\n", "cg/cpu/cpu.cfs_period_us": "100000\n", "cg/cpu/cpuacct.usage": "42\n",
		}, 2.5, 42},
	} {
		t.Run(name, func(t *testing.T) {
			cpu := fakeSystem(t, c.base, c.files).readCPU([]int{0, 1, 4, 5})
			var spent time.Duration
			if cpu.QuotaSpent != nil {
				spent = *cpu.QuotaSpent
			}
			if cpu.Cores != c.cores || spent != c.spent {
				t.Errorf("%v cores and %v spent, want %v and %v", cpu.Cores, spent, c.cores, c.spent)
			}
		})
	}
}

func TestQuotaThrottled(t *testing.T) {
	for want, s := range map[time.Duration]system{
		5 * time.Microsecond: fakeSystem(t, version2, tree{"cg/pod/cpu.max": "1 1\n", "cg/pod/cpu.stat": "throttled_usec 5\n"}),
		7: fakeSystem(t, version1, tree{
			"cg/cpu/cpu.cfs_quota_us": "1\n", "cg/cpu/cpu.cfs_period_us": "1\n", "cg/cpu/cpu.stat": "throttled_time 7\n",
		}),
	} {
		if got := s.readCPU([]int{0, 1}).QuotaThrottled; got == nil || *got != want {
			t.Errorf("throttled for %v, want %v", got, want)
		}
	}
}

func TestMemory(t *testing.T) {
	for name, c := range map[string]struct {
		base, files      tree
		total, available uint64
	}{
		"no cgroups":        {nil, nil, 10240000, 5120000},
		"no limit":          {version2, tree{"cg/pod/job/memory.max": "max\n", "cg/pod/job/memory.current": "9\n"}, 10240000, 5120000},
		"machine is fuller": {version2, tree{"cg/pod/job/memory.max": "8000000\n"}, 8000000, 5120000},
		"over the limit":    {version2, tree{"cg/pod/job/memory.max": "1000\n", "cg/pod/job/memory.current": "1200\n"}, 1000, 0},
		"cache but not tmpfs": {version2, tree{
			"cg/pod/job/memory.max": "1000\n", "cg/pod/job/memory.current": "900\n",
			"cg/pod/job/memory.stat": "anon 200\nfile 700\nshmem 200\nactive_file 100\ninactive_file 400\n",
		}, 1000, 600},
		"siblings fill the ancestor": {version2, tree{
			"cg/pod/job/memory.max": "1000\n", "cg/pod/job/memory.current": "100\n",
			"cg/pod/memory.max": "2000\n", "cg/pod/memory.current": "1700\n",
		}, 1000, 300},
		"high alone":         {version2, tree{"cg/pod/job/memory.max": "max\n", "cg/pod/job/memory.high": "800\n", "cg/pod/job/memory.current": "100\n"}, 800, 700},
		"high under max":     {version2, tree{"cg/pod/job/memory.max": "1000\n", "cg/pod/job/memory.high": "800\n"}, 800, 800},
		"high over max":      {version2, tree{"cg/pod/job/memory.max": "1000\n", "cg/pod/job/memory.high": "3000\n"}, 1000, 1000},
		"an ancestor's high": {version2, tree{"cg/pod/job/memory.high": "max\n", "cg/pod/memory.high": "600\n"}, 600, 600},
		"v1 no limit":        {version1, tree{"cg/my memory/memory.limit_in_bytes": "9223372036854771712\n"}, 10240000, 5120000},
		"v1 hidden ancestor": {version1, tree{
			"cg/my memory/memory.limit_in_bytes": "5000\n", "cg/my memory/memory.usage_in_bytes": "900\n",
			"cg/my memory/memory.stat": "inactive_file 1\nhierarchical_memory_limit 1000\ntotal_active_file 50\ntotal_inactive_file 250\n",
		}, 1000, 400},
	} {
		t.Run(name, func(t *testing.T) {
			total, available, err := fakeSystem(t, bare, c.base, c.files).readMemory()
			if err != nil || total != c.total || available != c.available {
				t.Errorf("%d of %d available (%v), want %d of %d", available, total, err, c.available, c.total)
			}
		})
	}
}

func TestMemoryWithoutProc(t *testing.T) {
	if _, _, err := fakeSystem(t).readMemory(); err == nil {
		t.Error("no error without /proc/meminfo")
	}
}

func TestThisMachine(t *testing.T) {
	if allowed := ReadCPU().Allowed; len(allowed) != runtime.NumCPU() {
		t.Errorf("the affinity mask is %v, but Go counts %d cores", allowed, runtime.NumCPU())
	}
	if spare := float64(Threads()) - Cores(); spare < 0 || spare >= 1 {
		t.Errorf("%d threads for %v cores", Threads(), Cores())
	}
}
