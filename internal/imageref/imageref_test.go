package imageref

import "testing"

func TestSplit(t *testing.T) {
	for name, want := range map[string]Reference{
		"agent":                               {"agent", "", ""},
		"registry.example:5000/agent":         {"registry.example:5000/agent", "", ""},
		"registry.example:5000/agent:1.8":     {"registry.example:5000/agent", "1.8", ""},
		"registry.example/agent:1.8@sha256:a": {"registry.example/agent", "1.8", "sha256:a"},
		"agent@sha256:a":                      {"agent", "", "sha256:a"},
	} {
		if got := Split(name); got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}
