package yamltext

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Scenario writes one as the item of a list. The comments point into the scenario, and those of the empty pointer go above it.
func Scenario(scenario *v1alpha1.Scenario, comments map[jsontext.Pointer][]string) ([]byte, error) {
	list, err := json.Marshal([]*v1alpha1.Scenario{scenario}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	layout := Layout{Comments: map[jsontext.Pointer][]string{}, Inline: isRecord}
	for at, lines := range comments {
		layout.Comments["/0"+at] = lines
	}
	return layout.Write(list)
}

// isRecord is true of what people read as one thing, such as an event or a check's arguments.
func isRecord(at jsontext.Pointer) bool {
	return slices.Contains([]string{"args", "result", "first", "then", "same", "source", "sight", "usage", "inputSchema", "states"}, at.LastToken()) ||
		slices.Contains([]string{"events", "forbidden", "allowed"}, at.Parent().LastToken())
}
