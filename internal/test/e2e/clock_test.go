package e2e

import (
	"testing"
	"time"
)

// BenchmarkReportedTimes holds the times of a 30 s run against this process's
// clock. Both ratios should be near 1.
func BenchmarkReportedTimes(b *testing.B) {
	u := newUser(b)
	for b.Loop() {
		start := time.Now()
		run := u.run(0, "run", "mnist", "--duration=30s", "--json=-").runs()[0]
		b.ReportMetric(run.Seconds.Total/time.Since(start).Seconds(), "total/outside")
		b.ReportMetric(*run.SamplesPerSecond/(float64(run.Samples)/run.Seconds.Train), "steady/overall")
	}
}
