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
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// scenario has five checks. Each differs from the others, so that no cache can stand in for compiling it.
const scenario = `{"id":"refund-%06[1]d","input":"Please refund order %[1]d.","context":{"order":"%[1]d"},"expect":{` +
	`"required":[{"tool":"check_permission"},{"tool":"refund","args":{"order":"%[1]d"}}],"forbidden":[{"tool":"delete_*"}],` +
	`"order":[{"first":{"tool":"check_permission"},"then":{"tool":"refund"}}],"output":{"contains":["order %[1]d"]}}}` + "\n"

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

// request is what evalatch sends for a scenario.
const request = `{"sessionId":%[2]q,"input":"Please refund order %[1]d.","context":{"order":"%[1]d"},` +
	`"messages":[{"role":"user","content":"Please refund order %[1]d."}],"eval":{"run":"bench","scenario":"refund-%06[1]d","trial":0,"turn":0}}`

// reply is six tool calls in about 2 KB.
const reply = `{"output":"I have refunded order $ORDER in full. The money should reach your card within three to five working days, and a confirmation is on its way to your inbox.","events":[
{"tool":"find_customer","args":{"email":"maria.keller@example.com"},"result":{"id":"c-$ORDER","name":"Maria Keller","tier":"gold","since":"2021-03-14","language":"en","address":{"street":"14 Harbour Road","city":"Bristol","postcode":"BS1 5TY"}}},
{"tool":"get_order","args":{"order":"$ORDER"},"result":{"status":"delivered","deliveredAt":"2026-12-18T14:02:11Z","total":84.5,"currency":"GBP","items":[{"sku":"KT-2210","name":"Enamel kettle, 1.7 litres","quantity":1,"price":59},{"sku":"MG-0417","name":"Stoneware mug, blue","quantity":3,"price":8.5}]}},
{"tool":"search_policy","args":{"query":"refund window for delivered kitchen goods","limit":1},"result":{"passages":[{"source":"returns.md","score":0.91,"text":"Goods may be returned within thirty days of delivery. Refunds go to the original means of payment. An amount over one hundred pounds needs the approval of a supervisor, and gift cards are never refunded."}]}},
{"tool":"check_permission","args":{"customer":"c-$ORDER","action":"refund","order":"$ORDER"},"result":{"ok":true,"limit":100,"rule":"self-service refund within the return window","checkedAt":"2027-01-04T09:30:12Z"}},
{"tool":"refund","args":{"order":"$ORDER","amount":84.5,"currency":"GBP","reason":"requested by the customer","key":"$SESSION"},"result":{"refund":"r-$ORDER","status":"accepted","method":"card","settlesBy":"2027-01-11"}},
{"tool":"send_email","args":{"to":"maria.keller@example.com","subject":"Your refund for order $ORDER","body":"Dear Maria, we have refunded 84.50 GBP to your card. Please reply if anything looks wrong."},"result":{"queued":true,"message":"m-$SESSION"}}
],"usage":{"inputTokens":812,"outputTokens":95,"costUSD":0.004}}`

func writeScenarios(path string, w workload) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	for i := range w.scenarios {
		_, _ = fmt.Fprintf(lines, scenario, i) // Flush has the error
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
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var asked struct {
				SessionID string
				Context   struct{ Order string }
			}
			if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			time.Sleep(load.latencyOf(asked.Context.Order))
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, strings.ReplaceAll(strings.ReplaceAll(reply, "$ORDER", asked.Context.Order), "$SESSION", asked.SessionID))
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
				if err := call(client, url, fmt.Appendf(nil, request, i, uuid.NewString())); err != nil {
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
