package e2e

import "testing"

// BenchmarkRemoteLane is the speed of a lane through ssh on loopback, as a share of a local one's, and what its host sends.
func BenchmarkRemoteLane(b *testing.B) {
	n := newNetwork(b)
	host := n.add("vm", machineOptions{login: `eval "$SSH_ORIGINAL_COMMAND" | tee -a sent; exit`})
	var here, there, seconds float64
	for b.Loop() {
		job := []string{"run", "--duration", "8s", "--no-eval", "--json", "-"}
		here += n.run(0, job...).runs()[0].Speed()
		run := n.run(0, append(job, "--host", "vm")...).runs()[0]
		there, seconds = there+run.Speed(), seconds+run.Seconds.Total
	}
	b.ReportMetric(there/here, "remote/local")
	b.ReportMetric(float64(len(host.read("sent")))/1000/seconds, "kB/s")
}
