package check

import (
	"encoding/json"

	"github.com/evalatch/evalatch/internal/trace"
)

type endState struct{ want map[string]any }

func (b *builder) endState(place string, spec json.RawMessage) check {
	const advice = "must map at least one key to the value that the end state should hold"
	want, err := parseObject(spec, advice)
	if err != nil {
		b.refuse(place, "%v", err)
	} else if len(want) == 0 {
		b.refuse(place, advice)
	}
	return endState{want}
}

func (c endState) grade(t *trace.Trace) trace.Score {
	got, err := t.State.Get("state")
	if err != nil {
		return unknown(err)
	}
	if difference, err := subset(c.want, got, t.Redacted); difference != nil {
		return broken("%s", difference.In("state"))
	} else if err != nil {
		return unknown(err)
	}
	return held("the end state holds it")
}
