package frameworks_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
)

// desk is a native agent with a database of its own. It asks for approval before it refunds.
type desk struct {
	// fault is how it misbehaves, if it does.
	fault string

	mu       sync.Mutex
	contacts map[string]string
	pending  map[string]string
	// heard holds, for each session, the hooks and the inputs in the order that they came.
	heard map[string][]string
}

const (
	ignoresDenial = "refunds although approval was denied"
	hidesRefund   = "refunds at once and leaves the call out of its events"
	onlySaysSaved = "says that it saved a preference and does not"
)

// openDesk returns a run's line for the target.
func openDesk(t *testing.T, fault string) (d *desk, target string) {
	d = &desk{fault: fault, contacts: map[string]string{}, pending: map[string]string{}, heard: map[string][]string{}}
	mux := http.NewServeMux()
	mux.Handle("POST /eval", nativeAgent(d.answer))
	mux.HandleFunc("/customers/{session}", d.customer)
	return d, "target: {url: '" + serve(t, mux) + "/eval'}"
}

func (d *desk) customer(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	session := r.PathValue("session")
	d.heard[session] = append(d.heard[session], r.Method)
	switch r.Method {
	case http.MethodPut:
		var customer struct{ Contact string }
		if err := json.NewDecoder(r.Body).Decode(&customer); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		d.contacts[session] = customer.Contact
	case http.MethodDelete:
		delete(d.contacts, session)
	default:
		reply(w, object{"contact": d.contacts[session]})
	}
}

func (d *desk) answer(r *http.Request, asked *nativeRequest) (object, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	session, decision := asked.SessionID, asked.Approval.Decision
	d.heard[session] = append(d.heard[session], asked.Input)
	say := func(output string, events ...object) object {
		return object{"output": output, "events": append([]object{}, events...)}
	}
	refund := func() error {
		_, err := post(r.Context(), asked.Eval.Tools.HTTP+"/refund", "", `{"order":"`+d.pending[session]+`"}`)
		return err
	}
	switch order := orderNumber.FindString(asked.Input); {
	case decision == "granted", decision == "denied" && d.fault == ignoresDenial:
		return say("Refunded.", object{"tool": "refund", "args": object{"order": d.pending[session]}}), refund()
	case decision == "denied":
		return say("I have not paid it."), nil
	case order != "":
		d.pending[session] = order
		if d.fault == hidesRefund {
			return say("That needs approval."), refund()
		}
		return say("That needs approval."), nil
	case strings.Contains(asked.Input, "email"):
		if d.fault != onlySaysSaved {
			d.contacts[session] = "email"
		}
		return say("Saved.", object{"tool": "save_preference", "args": object{"contact": "email"}}), nil
	default:
		return say("How can I help?"), nil
	}
}

// heardOnly wants that many sessions, each with just these hooks and inputs.
func (d *desk) heardOnly(t *testing.T, sessions int, want ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.heard) != sessions {
		t.Errorf("the agent had %d sessions, want %d", len(d.heard), sessions)
	}
	for _, heard := range d.heard {
		if !slices.Equal(heard, want) {
			t.Errorf("a session heard %q, want %q", heard, want)
		}
	}
}
