package spans

import "encoding/json"

// Size estimates the memory that a span holds.
func (s *Span) Size() int {
	size := 512 + len(s.Name) + len(s.Status.Message) + sizeOfValue(map[string]any(s.Attributes))
	for _, event := range s.Events {
		size += len(event.Name) + sizeOfValue(map[string]any(event.Attributes))
	}
	return size
}

func sizeOfValue(value any) int {
	size := 32
	switch value := value.(type) {
	case string:
		size += len(value)
	case json.Number:
		size += len(value)
	case []any:
		for _, item := range value {
			size += sizeOfValue(item)
		}
	case map[string]any:
		size += 256
		for key, item := range value {
			size += 32 + len(key) + sizeOfValue(item)
		}
	}
	return size
}
