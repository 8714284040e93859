package spans

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// readOTLPFile reads OTLP/JSON and Tempo's dialect of it, which has older names and ids in base64.
func readOTLPFile(fields Attributes) ([]Span, error) {
	resources := fields.first("resourceSpans", "resource_spans", "batches")
	for _, resource := range objects(resources) {
		if older, found := resource["instrumentationLibrarySpans"]; found && resource["scopeSpans"] == nil {
			resource["scopeSpans"] = older
		}
		for _, scope := range objects(resource["scopeSpans"]) {
			for _, span := range objects(scope["spans"]) {
				delete(span, "links") // they hold more ids, and nothing reads them
				for key, digits := range map[string]int{"traceId": 32, "spanId": 16, "parentSpanId": 16} {
					if id := span.text(key); id != "" {
						span[key] = hexID(id, digits)
					}
				}
			}
		}
	}
	return DecodeJSON(raw(map[string]any{"resourceSpans": resources}))
}

// hexID also puts back the leading zeros that Jaeger and Tempo drop.
func hexID(id string, digits int) string {
	if bytes, err := base64.StdEncoding.DecodeString(id); err == nil && strings.HasSuffix(id, "=") {
		return hex.EncodeToString(bytes)
	}
	if id == "" {
		return ""
	}
	return strings.Repeat("0", max(0, digits-len(id))) + strings.ToLower(id)
}

func objects(value any) (all []Attributes) {
	list, _ := value.([]any)
	for _, item := range list {
		if fields, isObject := item.(map[string]any); isObject {
			all = append(all, fields)
		}
	}
	return all
}
