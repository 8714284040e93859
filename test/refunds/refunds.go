// Package refunds is the workload of the benchmarks: scenarios that all differ, and an agent that passes them.
package refunds

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// scenario has five checks. Each differs from the others, so that no cache can stand in for compiling it.
const scenario = `{"id":"refund-%06[1]d","input":"Please refund order %[1]d.","context":{"order":"%[1]d"},"expect":{` +
	`"required":[{"tool":"check_permission"},{"tool":"refund","args":{"order":"%[1]d"}}],"forbidden":[{"tool":"delete_*"}],` +
	`"order":[{"first":{"tool":"check_permission"},"then":{"tool":"refund"}}],"output":{"contains":["order %[1]d"]}}}` + "\n"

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

// Scenario is a line of JSON about the order of that number.
func Scenario(order int) []byte { return fmt.Appendf(nil, scenario, order) }

// Request is what evalatch sends for that scenario.
func Request(order int, session string) []byte { return fmt.Appendf(nil, request, order, session) }

// Reply passes the scenario of that order, and fails any other.
func Reply(order, session string) string {
	return strings.ReplaceAll(strings.ReplaceAll(reply, "$ORDER", order), "$SESSION", session)
}

// Agent speaks the native protocol, with what the function returns.
type Agent func(order, session string) string

func (answer Agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		SessionID string
		Context   struct{ Order string }
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, answer(asked.Context.Order, asked.SessionID))
}
