package strict

import (
	"encoding/json"
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
)

// MaxAliasBytes is the most that the aliases of one file may stand for, as JSON. The YAML library counts only their nodes, not their text.
const MaxAliasBytes = 32 << 20

// aliasMeter adds up what a file's aliases expand to, without expanding them.
type aliasMeter struct {
	total int
	// sizes are those of the anchored nodes of the present document.
	sizes map[*yamlv3.Node]int
}

func (m *aliasMeter) add(alias *yamlv3.Node) error {
	if m.total += m.sizeOf(alias); m.total > MaxAliasBytes {
		return fmt.Errorf("line %d: the aliases expand to more than the limit of %d MiB; write what scenarios share under the dataset's defaults", alias.Line, MaxAliasBytes>>20)
	}
	return nil
}

func (m *aliasMeter) sizeOf(node *yamlv3.Node) int {
	if node.Kind != yamlv3.AliasNode {
		text, _ := json.Marshal(node.Value) // a string always encodes
		size := len(text) + 1
		for _, child := range node.Content {
			size = min(size+m.sizeOf(child), MaxAliasBytes+1)
		}
		return size
	}
	if _, known := m.sizes[node.Alias]; !known {
		m.sizes[node.Alias] = 0 // an anchor that holds its own alias is left for the conversion to refuse
		m.sizes[node.Alias] = m.sizeOf(node.Alias)
	}
	return m.sizes[node.Alias]
}
