package spans

import (
	"slices"
	"strings"
)

// history spares a trace from reading its conversation once for each model call, whose input repeats that of the call before.
type history struct {
	// open is the last list that was read, less its closing bracket.
	open     string
	messages []message

	instructions string
	instructed   *message
}

// read is readMessages. Its result must not be changed.
func (h *history) read(value any) []message {
	text, _ := value.(string)
	if !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]") {
		return readMessages(value)
	}
	var earlier []message
	rest := text
	if more, goesOn := strings.CutPrefix(text, h.open); goesOn && h.open != "" && strings.HasPrefix(more, ",") {
		earlier, rest = h.messages, "["+more[1:]
	}
	items, _ := parsed(rest).([]any)
	if len(items) == 0 {
		return nil
	}
	h.open, h.messages = text[:len(text)-1], earlier
	h.messages = append(h.messages, readMessages(items)...)
	return slices.Clip(h.messages)
}

// instruction is readAnswer for system instructions.
func (h *history) instruction(value any) *message {
	text, isText := value.(string)
	if !isText {
		return readAnswer(value)
	}
	if text != h.instructions {
		h.instructions, h.instructed = text, readAnswer(value)
	}
	return h.instructed
}
