//go:build unix

package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/evalatch/evalatch/test/refunds"
)

const manifest = `apiVersion: evalatch.dev/v1alpha1
kind: EvalRun
metadata: {name: bench}
spec:
  dataset: {name: cases}
  target: {url: %q}
  trials: 1
  concurrency: %d
  shards: %d
`

func writeScenarios(path string, w workload) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	for i := range w.scenarios {
		_, _ = lines.Write(refunds.Scenario(i)) // Flush has the error
	}
	return errors.Join(lines.Flush(), file.Close())
}

func writeRun(path, url string, w workload) error {
	return os.WriteFile(path, fmt.Appendf(nil, manifest, url, w.concurrency, w.shards), 0o600)
}

// latencyOf is seeded by the order, so that both sides meet the same slow trials.
func (w workload) latencyOf(order string) time.Duration {
	if w.sigma == 0 {
		return w.latency
	}
	normal := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(order)))).NormFloat64()
	return time.Duration(float64(w.latency) * math.Exp(w.sigma*normal))
}

func serveAgent(load workload) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/eval\n", listener.Addr())
	go func() {
		_ = http.Serve(listener, refunds.Agent(func(order, session string) string {
			time.Sleep(load.latencyOf(order))
			return refunds.Reply(order, session)
		}))
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// floor makes the calls and decodes the replies, and checks and stores nothing.
func floor(url string, w workload) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: w.concurrency}}
	var calls atomic.Int64
	var group errgroup.Group
	for range w.concurrency {
		group.Go(func() error {
			for i := calls.Add(1) - 1; i < int64(w.scenarios); i = calls.Add(1) - 1 {
				if err := call(client, url, refunds.Request(int(i), uuid.NewString())); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func call(client *http.Client, url string, body []byte) error {
	response, err := client.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	answer, err := io.ReadAll(response.Body)
	var decoded struct {
		Output string
		Events []struct {
			Tool         string
			Args, Result json.RawMessage
		}
	}
	return errors.Join(err, response.Body.Close(), json.Unmarshal(answer, &decoded))
}
