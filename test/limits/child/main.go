//go:build linux

// Command child runs a program under a cap on memory and CPU time, and is itself the program for what no command of evalatch serves.
//
//	child cap MIB SECONDS REPORT PROGRAM ARGS…   writes the program's peak memory in KiB to the file REPORT
//	child extract ARCHIVE PATH                   reads a Flux artifact as the operator does
//	child export TRACE TYPE BATCH                gives a gzipped batch to the span receiver, which expects TRACE
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/evalatch/evalatch/internal/artifact"
	"github.com/evalatch/evalatch/internal/otlp"
)

func main() {
	modes := map[string]func(args []string) error{"cap": capped, "extract": extract, "export": export}
	if err := modes[os.Args[1]](os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// capped is a process of its own because Linux counts a parent's peak as its child's, and the tests hold large inputs.
func capped(args []string) error {
	mebibytes, memoryErr := strconv.ParseUint(args[0], 10, 32)
	seconds, timeErr := strconv.ParseUint(args[1], 10, 32)
	if err := errors.Join(memoryErr, timeErr,
		syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: mebibytes << 20, Max: mebibytes << 20}),
		syscall.Setrlimit(syscall.RLIMIT_CPU, &syscall.Rlimit{Cur: seconds, Max: seconds}),
	); err != nil {
		return err
	}
	program := exec.CommandContext(context.Background(), args[3], args[4:]...)
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	if err := program.Run(); program.ProcessState == nil || !program.ProcessState.Exited() {
		return err
	}
	peak := program.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if err := os.WriteFile(args[2], fmt.Append(nil, peak), 0o600); err != nil {
		return err
	}
	os.Exit(program.ProcessState.ExitCode())
	return nil
}

func extract(args []string) error {
	archive, err := os.Open(args[0])
	if err != nil {
		return err
	}
	files, err := artifact.Extract(archive, args[1])
	if err == nil {
		fmt.Println("read", files.Size(), "bytes")
	}
	return err
}

func export(args []string) error {
	receiver := otlp.NewReceiver()
	batch, err := os.Open(args[2])
	if err = errors.Join(err, receiver.Expect(context.Background(), args[0])); err != nil {
		return err
	}
	request, answer := httptest.NewRequest(http.MethodPost, "/v1/traces", batch), httptest.NewRecorder()
	request.Header = http.Header{"Content-Type": {args[1]}, "Content-Encoding": {"gzip"}}
	receiver.ServeHTTP(answer, request)
	fmt.Println("status", answer.Code, answer.Body)
	return nil
}
