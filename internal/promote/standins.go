package promote

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
)

// standIn belongs to nobody, and is still what noLeaks looks for: the counterexample of a leak has to leak.
func standIn(p redact.Placeholder) string {
	switch p.Label {
	case redact.Email:
		return fmt.Sprintf("user%d@example.com", p.Number)
	case redact.Phone: // 555-0100 to 555-0199 are kept for fiction in every area
		return fmt.Sprintf("+1 %d 555 01%02d", 202+p.Number/100%700, p.Number%100)
	case redact.Card:
		return withLuhnDigit(fmt.Sprintf("41111111%07d", p.Number))
	case redact.SSN: // in the group of one that was voided after it appeared in an advertisement
		return fmt.Sprintf("219-09-%04d", 9999-(p.Number-1)%9999)
	case redact.IBAN: // of a bank code that no bank has; 1314 spells DE
		return fmt.Sprintf("DE%02d%018d", 98-(int64(p.Number)*1_000_000+131400)%97, p.Number)
	case redact.Secret:
		return fmt.Sprintf("sk-ExampleAndNotARealKey%04d", p.Number)
	default:
		return strings.ReplaceAll(strings.ToLower(p.Label), "_", "-") + "-" + strconv.Itoa(p.Number)
	}
}

func withLuhnDigit(digits string) string {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i]-'0') * (2 - i%2)
		sum += digit/10 + digit%10
	}
	return digits + strconv.Itoa((10-sum%10)%10)
}

// rewritten has a text in the place of each placeholder. That must need no escaping in JSON.
func rewritten(c conversation, with func(redact.Placeholder) string) (filled conversation) {
	if json.Unmarshal([]byte(redact.Fill(string(encode(&c)), with)), &filled) != nil {
		return c // two keys of an object became one
	}
	return filled
}

// renumbered brings a trace's placeholders into line with those of the turns before it. Each trace has its own numbers, and only
// the messages that it repeats show which are the same. If it repeats none, equal numbers are taken for equal values.
func renumbered(part conversation, before *conversation) conversation {
	known := map[string]string{}
	for _, said := range before.Reply.Turns {
		for _, text := range []string{said.Input, textOf(said.Output)} {
			known[strings.Join(redact.Remains(text), "\x00")] = text
		}
	}
	same := map[redact.Placeholder]redact.Placeholder{}
	for _, message := range part.Earlier {
		own, theirs := redact.Placeholders(message.Content), redact.Placeholders(known[strings.Join(redact.Remains(message.Content), "\x00")])
		for i := 0; i < len(own) && len(own) == len(theirs); i++ {
			same[own[i]] = theirs[i]
		}
	}
	if len(same) == 0 {
		return part
	}
	highest := map[string]int{}
	for _, p := range redact.Placeholders(string(encode(before))) {
		highest[p.Label] = max(highest[p.Label], p.Number)
	}
	return rewritten(part, func(p redact.Placeholder) string {
		if _, seen := same[p]; !seen {
			highest[p.Label]++
			same[p] = redact.Placeholder{Label: p.Label, Number: highest[p.Label]}
		}
		return same[p].String()
	})
}

// redactionOf takes out of a file or a comment what is always taken out, and the fields that the trace shows to have been listed.
func redactionOf(c *conversation) *redact.Rules {
	var listed v1alpha1.Redaction
	for _, p := range redact.Placeholders(string(encode(c))) {
		if field := strings.ToLower(p.Label); !slices.Contains(listed.Fields, field) &&
			!slices.Contains([]string{redact.Email, redact.Phone, redact.Card, redact.SSN, redact.IBAN, redact.Secret}, p.Label) {
			listed.Fields = append(listed.Fields, field)
		}
	}
	rules, err := redact.New(&listed)
	if err != nil {
		rules, _ = redact.New() // there is nothing to refuse
	}
	return rules
}

func redacted(reply trace.Reply, rules *redact.Rules) trace.Reply {
	reply.Events, reply.Turns = slices.Clone(reply.Events), slices.Clone(reply.Turns)
	rules.Begin().Reply(&reply)
	return reply
}
