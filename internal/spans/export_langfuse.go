package spans

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/evalatch/evalatch/internal/trace"
)

type langfuseObservation struct {
	ID            string     `json:"id"`
	TraceID       string     `json:"traceId"`
	ParentID      string     `json:"parentObservationId"`
	Type          string     `json:"type"`
	Name          string     `json:"name"`
	Start         time.Time  `json:"startTime"`
	End           time.Time  `json:"endTime"`
	Level         string     `json:"level"`
	StatusMessage string     `json:"statusMessage"`
	Input         anyValue   `json:"input"`
	Output        anyValue   `json:"output"`
	Metadata      anyValue   `json:"metadata"`
	Usage         Attributes `json:"usageDetails"`
	Cost          Attributes `json:"costDetails"`
}

// readLangfuseObservation keeps the attributes of the span that Langfuse took in, and says in them what it moved to fields of its own.
func readLangfuseObservation(fields map[string]any) ([]Span, error) {
	o, err := decode[langfuseObservation](fields)
	if err != nil {
		return nil, err
	}
	span, err := timedSpan(o.Start, o.End)
	span.TraceID, span.ID, span.ParentID, span.Name = o.TraceID, o.ID, o.ParentID, o.Name
	span.Status = Status{Failed: o.Level == "ERROR", Message: o.StatusMessage}
	metadata := object(o.Metadata.value)
	if attributes := metadata.object("attributes"); attributes != nil {
		span.Attributes = attributes
	}
	delete(metadata, "attributes")
	a := span.Attributes
	if metadata["langgraph_node"] != nil {
		a.supply("metadata", string(raw(map[string]any(metadata))))
	}
	// The export wraps text in one more layer of JSON.
	input, output := parsed(o.Input.value), parsed(o.Output.value)
	if readStep(&span).role == noRole {
		a.supply("openinference.span.kind", map[string]any{"GENERATION": "LLM", "TOOL": "TOOL", "AGENT": "AGENT", "GUARDRAIL": "GUARDRAIL", "CHAIN": "CHAIN"}[o.Type])
	}
	switch read := readStep(&span); {
	case read.isTool() && a.first("openinference.span.kind") != nil:
		a.supply("input.value", input)
		a.supply("output.value", output)
	case read.isTool():
		a.supply("gen_ai.tool.name", read.name)
		a.supply("gen_ai.tool.call.arguments", input)
		a.supply("gen_ai.tool.call.result", output)
	case read.role == agentRole && read.agent == "" && o.Name != "":
		a.supply("gen_ai.agent.name", o.Name)
	case read.role == modelRole:
		a.supply("gen_ai.input.messages", input)
		a.supply("gen_ai.output.messages", output)
		a.supplyUsage(o.usage())
	}
	return []Span{span}, err
}

// usage adds up what Langfuse keeps apart: every key with "input" in it is a share of the input.
func (o *langfuseObservation) usage() trace.Usage {
	total := func(side string) (sum *float64) {
		for key := range o.Usage {
			if amount := o.Usage.amount(key); amount != nil && strings.Contains(key, side) {
				if sum != nil {
					*amount += *sum
				}
				sum = amount
			}
		}
		return sum
	}
	return trace.Usage{
		InputTokens: total("input"), OutputTokens: total("output"), CostUSD: o.Cost.amount("total"),
		CacheReadTokens:  o.Usage.amount("input_cached_tokens", "input_cache_read", "cache_read_input_tokens"),
		CacheWriteTokens: o.Usage.amount("input_cache_creation", "cache_creation_input_tokens"),
		ReasoningTokens:  o.Usage.amount("output_reasoning_tokens", "output_reasoning"),
	}
}

func timedSpan(start, end time.Time) (Span, error) {
	span := Span{StartNanos: start.UnixNano(), EndNanos: end.UnixNano(), Attributes: Attributes{}}
	if end.IsZero() {
		span.EndNanos = span.StartNanos
	}
	if start.IsZero() {
		return span, errors.New("a span needs its time of start")
	}
	return span, nil
}

// supply sets an attribute that is missing.
func (a Attributes) supply(key string, value any) {
	if a.first(key) == nil && value != nil {
		a[key] = value
	}
}

func (a Attributes) supplyUsage(usage trace.Usage) {
	keys := &genAIUsage
	for key, amount := range map[string]*float64{
		keys.input[0]: usage.InputTokens, keys.output[0]: usage.OutputTokens, keys.cost[0]: usage.CostUSD,
		keys.cacheRead[0]: usage.CacheReadTokens, keys.cacheWrite[0]: usage.CacheWriteTokens, keys.reasoning[0]: usage.ReasoningTokens,
	} {
		if amount != nil {
			a.supply(key, json.Number(strconv.FormatFloat(*amount, 'f', -1, 64)))
		}
	}
}
