// Package splice writes references into the text of a user's file, and leaves every other byte as it was.
package splice

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/evalatch/evalatch/internal/strict"
)

const referenceKey = "reference"

// References are for the scenarios of one dataset.
type References struct {
	// Dataset and ConfigMaps name the objects that hold the scenarios. Dataset is empty for a bare scenario file.
	Dataset    string
	ConfigMaps []string
	// ByID holds each scenario's new reference.
	ByID map[string]jsontext.Value
}

// Into gives a file that can be loaded, with the references added or replaced. It leaves alone a scenario whose text it cannot find,
// and one in YAML whose reference does not fit that.
func (r References) Into(name string, data []byte) ([]byte, error) {
	documents, err := strict.Documents(name, data)
	if err != nil || len(documents) == 0 {
		return data, err
	}
	encoded := encodingOf(data)
	text, err := encoded.NewDecoder().Bytes(data)
	if err != nil {
		return nil, err
	}
	find := r.inJSON
	if documents[0].FromYAML && !jsontext.Value(text).IsValid() {
		find = r.inYAML
	}
	edits, err := find(text)
	if err != nil {
		return nil, err
	}
	return encoded.NewEncoder().Bytes(apply(text, edits))
}

// bare is for a file inside a ConfigMap.
func (r References) bare() References { return References{ByID: r.ByID} }

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return encoding.Nop
	}
}

// edit replaces the bytes from start up to end.
type edit struct {
	start, end int
	text       string
}

func apply(text []byte, edits []edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var edited []byte
	done := 0
	for _, e := range edits {
		if e.start >= done { // an alias leads to the same place twice
			edited, done = append(append(edited, text[done:e.start]...), e.text...), e.end
		}
	}
	return append(edited, text[done:]...)
}

// node is a value in a file of either format.
type node[N any] interface {
	// field is false unless this is a mapping with that key.
	field(key string) (N, bool)
	// entries are those of a mapping, and items those of a list.
	entries() map[string]N
	items() ([]N, bool)
	text() string
	// setReference and setText give no edit where none can be made.
	setReference(reference jsontext.Value) []edit
	setText(text string) []edit
}

func textAt[N node[N]](at N, path ...string) string {
	if found, ok := walk(at, path...); ok {
		return found.text()
	}
	return ""
}

func walk[N node[N]](at N, path ...string) (found N, ok bool) {
	for _, key := range path {
		if at, ok = at.field(key); !ok {
			return found, false
		}
	}
	return at, true
}

// editsIn finds the scenarios of a document where the loader does.
func editsIn[N node[N]](r References, document N) (edits []edit) {
	if r.Dataset == "" {
		return scenarioEdits(r, document)
	}
	switch kind, name := textAt(document, "kind"), textAt(document, "metadata", "name"); {
	case kind == "EvalDataset" && name == r.Dataset:
		if scenarios, ok := walk(document, "spec", "scenarios"); ok {
			edits = scenarioEdits(r, scenarios)
		}
	case kind == "ConfigMap" && slices.Contains(r.ConfigMaps, name):
		if data, ok := document.field("data"); ok {
			edits = fileEdits(r, data)
		}
	case kind == "List":
		var items []N
		if list, ok := document.field("items"); ok {
			items, _ = list.items()
		}
		for _, item := range items {
			edits = append(edits, editsIn(r, item)...)
		}
	}
	return edits
}

// fileEdits passes over a key that cannot be read, since the dataset then does not read it either.
func fileEdits[N node[N]](r References, data N) (edits []edit) {
	for key, file := range data.entries() {
		if edited, err := r.bare().Into(key, []byte(file.text())); err == nil && string(edited) != file.text() {
			edits = append(edits, file.setText(string(edited))...)
		}
	}
	return edits
}

func scenarioEdits[N node[N]](r References, scenarioOrList N) (edits []edit) {
	scenarios, isList := scenarioOrList.items()
	if !isList {
		scenarios = []N{scenarioOrList}
	}
	for _, scenario := range scenarios {
		if reference, wanted := r.ByID[textAt(scenario, "id")]; wanted {
			edits = append(edits, scenario.setReference(reference)...)
		}
	}
	return edits
}
