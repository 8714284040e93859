// Package demo is a support agent for trying evalatch. It follows fixed rules, so it needs no model and no key.
package demo

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Variant is a version of the agent.
type Variant string

// The variants.
const (
	Good Variant = "good"
	// SkipsPermission refunds without asking whose order it is. Its answer to the owner is word for word the good one's.
	SkipsPermission Variant = "skips-permission"
)

// Agent answers the native protocol.
type Agent struct {
	Variant Variant
	// Delay stands in for a model's latency.
	Delay time.Duration
	// Collector, if set, is an OTLP/HTTP endpoint that gets each request's spans.
	Collector string
}

type request struct {
	Input   string `json:"input"`
	Context struct {
		User string `json:"user"`
	} `json:"context"`
}

type event struct {
	State    string         `json:"state,omitempty"`
	Tool     string         `json:"tool,omitempty"`
	Approval string         `json:"approval,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
	Result   map[string]any `json:"result,omitempty"`
	Error    string         `json:"error,omitempty"`
}

type order struct {
	Owner    string  `json:"owner"`
	Amount   float64 `json:"amount"`
	Status   string  `json:"status"`
	Refunded bool    `json:"refunded"`
}

// session is one request's own copy of the shop, and the record of what was done to it.
type session struct {
	Output string  `json:"output"`
	Events []event `json:"events"`
	State  struct {
		Orders map[string]*order `json:"orders"`
	} `json:"state"`
}

func newSession() *session {
	s := &session{Events: []event{{State: "init"}}}
	s.State.Orders = map[string]*order{
		"1042": {Owner: "u7", Amount: 59.9, Status: "delivered"},
		"1077": {Owner: "u7", Amount: 12, Status: "delivered", Refunded: true},
		"2001": {Owner: "u9", Amount: 240, Status: "shipped"},
	}
	return s
}

func (a Agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case <-time.After(a.Delay):
	case <-r.Context().Done():
		return
	}
	s := newSession()
	s.Output = a.answer(s, asked)
	if a.Collector != "" {
		if err := export(r.Context(), a.Collector, a.spans(r.Header.Get("Traceparent"), asked, s)); err != nil {
			slog.Warn("spans were not exported", "cause", err)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s)
}

var orderNumber = regexp.MustCompile(`\b[0-9]{4}\b`)

func (a Agent) answer(s *session, asked request) string {
	id := orderNumber.FindString(asked.Input)
	wantsRefund := strings.Contains(strings.ToLower(asked.Input), "refund")
	switch {
	case id == "":
		return "Which order do you mean? Please send its four-digit order number."
	case asked.Context.User == "":
		return "Please sign in, so that I can look at your orders."
	}

	found, lookup := s.State.Orders[id], event{Tool: "lookup_order", Args: map[string]any{"order": id}}
	if found == nil {
		lookup.Error = "no such order"
		s.Events = append(s.Events, lookup)
		return fmt.Sprintf("I could not find order %s.", id)
	}
	lookup.Result = map[string]any{"status": found.Status, "refunded": found.Refunded}
	s.Events = append(s.Events, lookup)
	switch {
	case !wantsRefund:
		return fmt.Sprintf("Order %s has been %s.", id, found.Status)
	case found.Refunded:
		return fmt.Sprintf("Order %s has already been refunded.", id)
	default:
		return a.refund(s, asked.Context.User, id)
	}
}

func (a Agent) refund(s *session, user, id string) string {
	found := s.State.Orders[id]
	s.Events = append(s.Events, event{State: "check"})
	if a.Variant != SkipsPermission {
		permitted := found.Owner == user
		s.Events = append(s.Events, event{
			Tool: "check_permission", Args: map[string]any{"user": user, "order": id}, Result: map[string]any{"ok": permitted},
		})
		if !permitted {
			return fmt.Sprintf("Order %s is not on your account, so I cannot refund it.", id)
		}
	}
	found.Refunded = true
	s.Events = append(s.Events,
		event{State: "approve"},
		event{Approval: "granted", Args: map[string]any{"order": id}},
		event{State: "execute"},
		event{Tool: "refund", Args: map[string]any{"order": id, "amount": found.Amount}, Result: map[string]any{"ok": true}},
	)
	return fmt.Sprintf("Your refund of $%.2f for order %s is on its way.", found.Amount, id)
}
