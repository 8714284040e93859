//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"
)

type (
	seconds   float64
	megabytes float64
)

func (s seconds) String() string   { return fmt.Sprintf("%.2f s", float64(s)) }
func (m megabytes) String() string { return fmt.Sprintf("%.0f MB", float64(m)) }

type cost struct {
	Wall, CPU seconds
	Peak      megabytes
	Exit      int
}

const costFile = "cost.json"

// launch stands between the benchmark and a command, because Linux starts a child's peak memory at that of its parent.
// It interrupts the command when its own standard input ends.
func launch() error {
	child := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := child.Start(); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = child.Process.Signal(os.Interrupt)
	}()
	if err := child.Wait(); child.ProcessState == nil {
		return err
	}
	state := child.ProcessState
	peak := megabytes(state.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	spent, err := json.Marshal(cost{seconds(time.Since(start).Seconds()), seconds((state.UserTime() + state.SystemTime()).Seconds()), peak, state.ExitCode()})
	return errors.Join(err, os.WriteFile(costFile, spent, 0o600))
}

// measure gives the cost of the whole process, except that the UI's wall time is that of the request.
func (c command) measure(folder string) (spent cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return spent, err
	}
	var stderr bytes.Buffer
	launcher := exec.Command(self, append([]string{"-launch", *evalatch}, c.args...)...)
	launcher.Dir, launcher.Stderr = folder, &stderr
	stdin, inErr := launcher.StdinPipe()
	stdout, outErr := launcher.StdoutPipe()
	if err := errors.Join(inErr, outErr, launcher.Start()); err != nil {
		return spent, err
	}
	var printed []byte
	var request time.Duration
	if c.get == "" {
		printed, err = io.ReadAll(stdout)
	} else {
		printed, request, err = get(stdout, c.get)
		err = errors.Join(err, stdin.Close())
	}
	err = errors.Join(err, launcher.Wait())
	written, readErr := os.ReadFile(filepath.Join(folder, costFile))
	if err = errors.Join(err, readErr, json.Unmarshal(written, &spent)); err == nil {
		err = c.verify(spent.Exit, printed)
	}
	if err != nil {
		return spent, fmt.Errorf("evalatch %s: %w\n%.1500s\n%.1500s", strings.Join(c.args, " "), err, stderr.Bytes(), printed)
	}
	if c.get != "" {
		spent.Wall = seconds(request.Seconds())
	}
	return spent, nil
}

func (c command) verify(exit int, printed []byte) error {
	if exit != c.exit {
		return fmt.Errorf("exit code %d, expected %d", exit, c.exit)
	}
	for pattern, want := range c.prints {
		if got := len(regexp.MustCompile(pattern).FindAllIndex(printed, -1)); got != want {
			return fmt.Errorf("printed %s %d times, expected %d", pattern, got, want)
		}
	}
	return nil
}

// get asks the UI whose link is the first line of its output.
func get(output io.Reader, path string) (body []byte, took time.Duration, err error) {
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, 0, err
	}
	link, err := url.Parse(strings.TrimSpace(line))
	if err != nil {
		return nil, 0, err
	}
	start := time.Now()
	body, err = call(http.MethodGet, "http://"+link.Host+path, "", "Authorization", "Bearer "+strings.TrimPrefix(link.Fragment, "token="))
	return body, time.Since(start), err
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}

// call takes the names and values of headers in turn.
func call(method, url, body string, headers ...string) ([]byte, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	answer, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}
