package spans

import "strings"

type jaegerTrace struct {
	Spans []struct {
		TraceID       string `json:"traceID"`
		SpanID        string `json:"spanID"`
		ParentSpanID  string `json:"parentSpanID"`
		OperationName string `json:"operationName"`
		ProcessID     string `json:"processID"`
		References    []struct {
			RefType string `json:"refType"`
			TraceID string `json:"traceID"`
			SpanID  string `json:"spanID"`
		} `json:"references"`
		StartMicros    int64      `json:"startTime"`
		DurationMicros int64      `json:"duration"`
		Tags           jaegerTags `json:"tags"`
		Logs           []struct {
			Fields jaegerTags `json:"fields"`
		} `json:"logs"`
	} `json:"spans"`
	Processes map[string]struct {
		ServiceName string     `json:"serviceName"`
		Tags        jaegerTags `json:"tags"`
	} `json:"processes"`
}

type jaegerTags []struct {
	Key   string   `json:"key"`
	Value anyValue `json:"value"`
}

func (tags jaegerTags) attributes() Attributes {
	attributes := make(Attributes, len(tags))
	for _, tag := range tags {
		attributes[tag.Key] = tag.Value.value
	}
	return attributes
}

// readJaeger reads one trace as Jaeger's UI and query API give it. Tags hold what OTLP has fields for.
func readJaeger(fields map[string]any) (all []Span, err error) {
	from, err := decode[jaegerTrace](fields)
	for _, s := range from.Spans {
		a := s.Tags.attributes()
		span := Span{
			TraceID: hexID(s.TraceID, 32), ID: hexID(s.SpanID, 16), Name: s.OperationName, Attributes: a,
			Kind:       map[string]Kind{"server": Server, "client": Client}[a.text("span.kind")],
			StartNanos: s.StartMicros * 1e3, EndNanos: (s.StartMicros + s.DurationMicros) * 1e3,
			Status: Status{Failed: a["error"] == true || a["error"] == "true" || a["otel.status_code"] == "ERROR", Message: a.text("otel.status_description")},
		}
		process := from.Processes[s.ProcessID]
		span.Service, span.ServiceVersion = process.ServiceName, process.Tags.attributes().text("service.version")
		if strings.Trim(s.ParentSpanID, "0") != "" {
			span.ParentID = hexID(s.ParentSpanID, 16)
		}
		for _, reference := range s.References {
			if reference.RefType == "CHILD_OF" && reference.TraceID == s.TraceID {
				fill(&span.ParentID, hexID(reference.SpanID, 16))
			}
		}
		if dropped := a.amount("otel.dropped_attributes_count"); dropped != nil {
			span.DroppedAttributes = uint32(*dropped)
		}
		for _, log := range s.Logs {
			noted := log.Fields.attributes()
			span.Events = append(span.Events, Event{Name: noted.text("event"), Attributes: noted})
		}
		all = append(all, span)
	}
	return all, err
}
