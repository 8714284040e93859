package production

import (
	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
)

// redact learns every part before it rewrites the first, since a listed field's value may stand in a message that came earlier.
func (t *Trace) redact(session *redact.Session) {
	texts, values := t.parts()
	for _, text := range texts {
		session.LearnText(*text)
	}
	for _, value := range values {
		session.Learn(*value)
	}
	session.LearnText(t.Incomplete)
	session.Reply(&t.Reply)
	for _, text := range texts {
		*text = session.Text(*text)
	}
	for _, value := range values {
		*value = session.JSON(*value)
	}
	for _, evaluation := range t.Evaluations {
		for i := range evaluation.Scores {
			if score := &evaluation.Scores[i]; score.Check == wholeTrace {
				score.Reason = session.Fault(score.Reason)
			} else {
				session.Score(score)
			}
		}
	}
	// It quotes spans, which are gone, and may have cut them short.
	t.Incomplete = session.Fault(t.Incomplete)
	// A placeholder would put all users whose thread is named by their address in one thread.
	if session.Text(t.Thread) != t.Thread {
		t.Thread = "thread-" + v1alpha1.DigestOf("", []byte(t.Thread)).Short()
	}
}

// parts lists all that an agent or its user wrote, but for the reply.
func (t *Trace) parts() (texts []*string, values []*[]byte) {
	value := func(json *[]byte) {
		if len(*json) > 0 {
			values = append(values, json)
		}
	}
	messages := func(all []v1alpha1.Message) {
		for i := range all {
			texts = append(texts, &all[i].Content)
			value((*[]byte)(&all[i].Args))
			value((*[]byte)(&all[i].Result))
		}
	}
	if texts = []*string{&t.Feature}; t.Input != nil {
		texts = append(texts, t.Input)
	}
	value((*[]byte)(&t.Context))
	messages(t.Earlier)
	for i := range t.Prompts {
		texts = append(texts, &t.Prompts[i].System)
		value((*[]byte)(&t.Prompts[i].Tools))
		messages(t.Prompts[i].Messages)
	}
	return texts, values
}
