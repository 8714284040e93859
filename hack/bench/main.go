//go:build unix

// Command bench times evalatch run against a bare Go loop that makes the same calls.
// It measures the harness, not an agent: only the ratios mean anything on another machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// workload is one row of the table.
type workload struct {
	name                           string
	scenarios, concurrency, shards int
	// The agent's latency is log-normal, with this median and σ.
	latency time.Duration
	sigma   float64
	goal    string
	// peer says that promptfoo is timed too, which on 100,000 scenarios would take half an hour.
	peer bool
}

var workloads = []workload{
	{name: "5", scenarios: 5, concurrency: 64, shards: 1, goal: "70 MB", peer: true},
	{name: "10k", scenarios: 10_000, concurrency: 64, shards: 1, goal: "2.5 × floor, 100 MB", peer: true},
	{name: "100k", scenarios: 100_000, concurrency: 64, shards: 1, goal: "11 × 10k, 200 MB"},
	{name: "slow", scenarios: 5_000, concurrency: 500, shards: 1, latency: time.Second, goal: "1.05 × floor", peer: true},
	{name: "mixed", scenarios: 2_000, concurrency: 32, shards: 8, latency: 200 * time.Millisecond, sigma: 1, goal: "1.1 × floor"},
}

var database = flag.String("store", "", "a postgres:// URL for all runs, in place of a new SQLite file for each")

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	evalatch := flag.String("evalatch", "bin/evalatch", "the binary to time")
	cases := flag.String("cases", "5,10k,100k,slow,mixed", "the cases to run")
	rounds := flag.Int("rounds", 3, "how often to run each side; the round with the median wall time is shown")
	promptfoo := flag.String("promptfoo", "", "promptfoo's program, to time it as well")
	role := flag.String("role", "", "agent or floor, in the processes that bench starts")
	url := flag.String("url", "", "the agent's address, for the floor")
	flag.Parse()

	chosen, err := choose(*cases)
	switch {
	case err != nil:
		return err
	case *rounds < 1:
		return errors.New("-rounds must be at least 1")
	case *role == "agent":
		return serveAgent(chosen[0])
	case *role == "floor":
		return floor(*url, chosen[0])
	default:
		return report(*evalatch, *promptfoo, chosen, *rounds)
	}
}

func choose(names string) (chosen []workload, err error) {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; choose from %s", name, flag.Lookup("cases").DefValue)
		}
		chosen = append(chosen, workloads[i])
	}
	return chosen, nil
}

func report(evalatch, promptfoo string, chosen []workload, rounds int) error {
	const row = "%-5s %10s %10s %10s %10s %7s %8s  %s\n"
	fmt.Printf("%s/%s, %d cores, %s, median of %d\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), rounds)
	fmt.Printf(row, "case", "floor wall", "floor CPU", "wall", "CPU", "× floor", "peak RSS", "goal")
	ours := map[string]cost{}
	for _, w := range chosen {
		costs, err := compare(evalatch, promptfoo, w, rounds)
		if err != nil {
			return fmt.Errorf("case %s: %w", w.name, err)
		}
		bare, own := costs.bare, costs.own
		ours[w.name] = own
		fmt.Printf(row, w.name, seconds(bare.wall), seconds(bare.cpu), seconds(own.wall), seconds(own.cpu),
			ratio(own.wall, bare.wall), fmt.Sprintf("%d MB", own.peakBytes/1e6), w.goal)
		if peer := costs.peer; peer.wall > 0 {
			fmt.Printf("      promptfoo takes %s and %d MB, %s × as long\n", seconds(peer.wall), peer.peakBytes/1e6, ratio(peer.wall, own.wall))
		}
	}
	if small, large := ours["10k"], ours["100k"]; small.wall > 0 && large.wall > 0 {
		fmt.Printf("100k takes %s × the wall time and %s × the CPU time of 10k\n", ratio(large.wall, small.wall), ratio(large.cpu, small.cpu))
	}
	return nil
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", float64(a)/float64(b)) }
