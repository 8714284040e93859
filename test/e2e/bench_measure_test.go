//go:build e2e && linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/evalatch/evalatch/test/kube"
)

// figure prints a measurement beside its goal. It is not logged, since a benchmark's log is cut at ten lines.
func figure(what, goal, format string, args ...any) {
	fmt.Printf("%-62s %-36s %s\n", what, fmt.Sprintf(format, args...), goal)
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func percentile(times []time.Duration, percent int) time.Duration {
	slices.Sort(times)
	return times[len(times)*percent/100]
}

// usage is what a process has taken since it started.
type usage struct {
	cpuSeconds float64
	peakMB     uint64
}

// usageOf is zero for a process that has ended.
func usageOf(pid int) usage {
	process, _ := procfs.NewProc(pid)
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	if statErr != nil || statusErr != nil {
		return usage{}
	}
	return usage{stat.CPUTime(), status.VmHWM / 1e6}
}

// processes finds those whose command line starts so. The local cluster's pods are in sight of the benchmarks.
func processes(prefix string) (pids []int) {
	all, _ := procfs.AllProcs() // the callers count what is found
	for _, process := range all {
		if words, _ := process.CmdLine(); strings.HasPrefix(strings.Join(words, " "), prefix) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

// awaitRest returns once a process has used next to no CPU for two seconds.
func awaitRest(pid int) {
	for last := -1.0; usageOf(pid).cpuSeconds > last+0.015; time.Sleep(2 * time.Second) {
		last = usageOf(pid).cpuSeconds
	}
}

// fetch returns status 0 if nothing answers.
func fetch(t testing.TB, method, url, body string) (status int, reply string) {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	(&kube.Namespace{T: t}).Must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(content)
}
