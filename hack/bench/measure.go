//go:build unix

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

type cost struct {
	wall, cpu time.Duration
	peakBytes int
}

type comparison struct{ bare, own, peer cost }

// compare lets the two sides take turns, so that a busy spell of the machine hits both. The agent has
// a process of its own, because Linux starts a child's peak memory at that of its parent.
func compare(evalatch, promptfoo string, w workload, rounds int) (costs comparison, err error) {
	self, err := os.Executable()
	if err != nil {
		return costs, err
	}
	folder, err := os.MkdirTemp("", "evalatch-bench-")
	if err != nil {
		return costs, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	url, stopAgent, err := startAgent(exec.Command(self, "-role", "agent", "-cases", w.name))
	if err != nil {
		return costs, err
	}
	defer func() { err = errors.Join(err, stopAgent()) }()
	cases, manifest := filepath.Join(folder, "cases.jsonl"), filepath.Join(folder, "run.yaml")
	if err := errors.Join(writeScenarios(cases, w), writeRun(manifest, url, w)); err != nil {
		return costs, err
	}

	floors, runs := make([]cost, rounds), make([]cost, rounds)
	for i := range rounds {
		if floors[i], _, err = measure(self, "-role", "floor", "-cases", w.name, "-url", url); err != nil {
			return costs, err
		}
		var printed []byte
		store := cmp.Or(*database, filepath.Join(folder, fmt.Sprint(i, ".db")))
		if runs[i], printed, err = measure(evalatch, "run", "-f", cases, "-f", manifest, "--store", store, "-o", "json"); err != nil {
			return costs, err
		}
		var run struct {
			Status struct{ Trials struct{ Passed int } }
		}
		if err := json.Unmarshal(printed, &run); err != nil || run.Status.Trials.Passed != w.scenarios {
			return costs, fmt.Errorf("not every trial passed: %s", printed)
		}
	}
	if costs.bare, costs.own = median(floors), median(runs); promptfoo != "" && w.peer {
		costs.peer, err = timePeer(promptfoo, folder, url, w)
	}
	return costs, err
}

// startAgent returns once the agent has printed its address. The agent ends with its standard input.
func startAgent(agent *exec.Cmd) (url string, stop func() error, err error) {
	agent.Stderr = os.Stderr
	stdin, inErr := agent.StdinPipe()
	stdout, outErr := agent.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return "", nil, err
	}
	if err := agent.Start(); err != nil {
		return "", nil, err
	}
	stop = func() error { return errors.Join(stdin.Close(), agent.Wait()) }
	if _, err := fmt.Fscanln(stdout, &url); err != nil {
		return "", nil, errors.Join(err, stop())
	}
	return url, stop, nil
}

func measure(program string, args ...string) (cost, []byte, error) {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Stderr = &stderr
	start := time.Now()
	printed, err := command.Output()
	wall := time.Since(start)
	if err != nil {
		return cost{}, nil, fmt.Errorf("%s: %w\n%s", program, err, stderr.Bytes())
	}
	state := command.ProcessState
	peak := int(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return cost{wall, state.UserTime() + state.SystemTime(), peak}, printed, nil
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2]
}
