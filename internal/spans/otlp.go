package spans

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// DecodeProto reads an OTLP export request in protobuf.
func DecodeProto(data []byte) ([]Span, error) {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	if err != nil {
		return nil, fmt.Errorf("not OTLP in protobuf: %w", err)
	}
	return fromOTLP(traces)
}

// DecodeJSON reads an OTLP export request in JSON.
func DecodeJSON(data []byte) ([]Span, error) {
	// pdata neither bounds the nesting nor looks at what follows the first value.
	if value := jsontext.Value(data); value.Kind() != '{' || !value.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, errors.New("not OTLP in JSON: it must be one JSON object")
	}
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(data)
	if err != nil {
		// Past this the parser quotes the input, which may hold anything that the agent saw.
		return nil, fmt.Errorf("not OTLP in JSON: %.120s", cutAt(err.Error(), ", error found in"))
	}
	return fromOTLP(traces)
}

func fromOTLP(traces ptrace.Traces) ([]Span, error) {
	all := make([]Span, 0, traces.SpanCount())
	for _, resource := range traces.ResourceSpans().All() {
		process := func(key string) string {
			if value, found := resource.Resource().Attributes().Get(key); found {
				return validText(value.AsString())
			}
			return ""
		}
		service, version := process("service.name"), process("service.version")
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if span.TraceID().IsEmpty() || span.SpanID().IsEmpty() {
					return nil, fmt.Errorf("span %.60q needs a traceId and a spanId", span.Name())
				}
				read := spanFromOTLP(span)
				read.Service, read.ServiceVersion = service, version
				all = append(all, read)
			}
		}
	}
	return all, nil
}

func spanFromOTLP(from ptrace.Span) Span {
	span := Span{
		TraceID: from.TraceID().String(), ID: from.SpanID().String(), ParentID: from.ParentSpanID().String(),
		Name: validText(from.Name()), Kind: Kind(from.Kind()),
		StartNanos: int64(from.StartTimestamp()), EndNanos: int64(from.EndTimestamp()),
		Status:            Status{Failed: from.Status().Code() == ptrace.StatusCodeError, Message: validText(from.Status().Message())},
		Attributes:        mapFromOTLP(from.Attributes()),
		DroppedAttributes: from.DroppedAttributesCount(), DroppedEvents: from.DroppedEventsCount(),
	}
	for _, event := range from.Events().All() {
		span.Events = append(span.Events, Event{Name: validText(event.Name()), Attributes: mapFromOTLP(event.Attributes())})
	}
	return span
}

func mapFromOTLP(from pcommon.Map) map[string]any {
	object := make(map[string]any, from.Len())
	for key, value := range from.All() {
		object[validText(key)] = valueFromOTLP(value)
	}
	return object
}

func valueFromOTLP(from pcommon.Value) any {
	switch from.Type() {
	case pcommon.ValueTypeEmpty:
		return nil
	case pcommon.ValueTypeBool:
		return from.Bool()
	case pcommon.ValueTypeInt:
		return json.Number(strconv.FormatInt(from.Int(), 10))
	case pcommon.ValueTypeDouble:
		if double := from.Double(); !math.IsInf(double, 0) && !math.IsNaN(double) {
			number, _ := jsonvalue.Parse(strconv.AppendFloat(nil, double, 'g', -1, 64)) // every float64 is in range
			return number
		}
	case pcommon.ValueTypeMap:
		return mapFromOTLP(from.Map())
	case pcommon.ValueTypeSlice:
		list := make([]any, 0, from.Slice().Len())
		for _, item := range from.Slice().All() {
			list = append(list, valueFromOTLP(item))
		}
		return list
	}
	return validText(from.AsString())
}
