//go:build unix

// Command features times each feature of evalatch at its usual size and at ten times that, against local servers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
)

var (
	evalatch = flag.String("evalatch", "bin/evalatch", "the binary to time")
	only     = flag.String("only", "", "a regular expression that chooses features by name")
	percent  = flag.Int("percent", 100, "shrinks or grows every size")
	keep     = flag.String("keep", "", "a folder in which to leave the inputs and the stores")
	launched = flag.Bool("launch", false, "run the arguments as a command, in the processes that features starts")
)

func main() {
	flag.Parse()
	do := run
	if *launched {
		do = launch
	}
	if err := do(); err != nil {
		fmt.Fprintln(os.Stderr, "features:", err)
		os.Exit(1)
	}
}

func run() (failures error) {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	if *evalatch, err = filepath.Abs(*evalatch); err != nil {
		return err
	}
	root, err := os.MkdirTemp(*keep, "evalatch-features-")
	if err != nil {
		return err
	}
	if *keep == "" {
		defer func() { failures = errors.Join(failures, os.RemoveAll(root)) }()
	}
	agents, err := newAgents()
	if err != nil {
		return err
	}
	server := httptest.NewServer(agents.routes())
	defer server.Close()

	const row = "%-34s %7v %8v %8v %7v   %8v %8v %7v   %5v %8v\n"
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Printf(row, "feature", "size", "wall", "CPU", "peak", "×10 wall", "CPU", "peak", "× CPU", "× memory")
	for _, f := range features {
		if !chosen.MatchString(f.name) {
			continue
		}
		if f.recorded && agents.recorded == nil {
			fmt.Printf("%-34s skipped: there is no recording of τ-bench; see docs/development.md\n", f.name)
			continue
		}
		size := max(f.size**percent/100, 1)
		small, err := f.time(&job{agents: agents, url: server.URL, root: root, n: size})
		var large cost
		if err == nil {
			large, err = f.time(&job{agents: agents, url: server.URL, root: root, n: 10 * size})
		}
		if err != nil {
			fmt.Printf("%-34s failed\n", f.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", f.name, err))
			continue
		}
		fmt.Printf(row, f.name, size, small.Wall, small.CPU, small.Peak, large.Wall, large.CPU, large.Peak,
			fmt.Sprintf("%.1f", large.CPU/small.CPU), fmt.Sprintf("%.1f", large.Peak/small.Peak))
	}
	return failures
}

// feature is one row of the table.
type feature struct {
	name string
	// size counts scenarios, unless the name says otherwise.
	size int
	// recorded says that it needs τ-bench's recording.
	recorded bool
	// prepare writes the inputs, and is not timed.
	prepare func(*job) command
}

// command is a call of evalatch, and the signs that it did its work.
type command struct {
	args []string
	exit int
	// get is the path to ask for, if the command serves the UI.
	get string
	// prints says how often each pattern must match the output.
	prints map[string]int
}

func (f *feature) time(j *job) (cost, error) {
	// Features of one size share a folder, and so the stored runs.
	j.folder = filepath.Join(j.root, strconv.Itoa(j.n))
	j.note(os.MkdirAll(j.folder, 0o700))
	c := f.prepare(j)
	if j.err != nil {
		return cost{}, j.err
	}
	return c.measure(j.folder)
}
