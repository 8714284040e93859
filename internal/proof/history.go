package proof

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
)

// History is what has become of a dataset's scenarios in all its runs, by their content.
type History struct {
	// Executed have had a trial that passed or failed, and Passed one that passed.
	Executed, Passed Keys
}

// maxKeys keeps a history from growing for ever as its dataset is rewritten.
const maxKeys = 2 * dataset.MaxScenarios

// With adds a later run's history. Past the limit it starts again from that, which can only withhold readiness.
func (h History) With(later History) History {
	merged := History{NewKeys(slices.Concat(h.Executed, later.Executed)), NewKeys(slices.Concat(h.Passed, later.Passed))}
	if len(merged.Executed) > maxKeys {
		return later
	}
	return merged
}

// Key is the first bytes of a scenario's content digest.
type Key uint64

const keyBytes = 8

// KeyOf shortens a content digest.
func KeyOf(content v1alpha1.Digest) Key {
	_, digits, _ := strings.Cut(string(content), ":")
	key, _ := strconv.ParseUint(digits[:2*keyBytes], 16, 64) // a digest is hexadecimal
	return Key(key)
}

// Keys is a sorted set.
type Keys []Key

// NewKeys sorts the keys in place.
func NewKeys(keys []Key) Keys {
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Has says whether the key is in the set.
func (k Keys) Has(key Key) bool {
	_, found := slices.BinarySearch(k, key)
	return found
}

// Encode gives the stored form, which is never nil.
func (k Keys) Encode() []byte {
	data := make([]byte, 0, len(k)*keyBytes)
	for _, key := range k {
		data = binary.BigEndian.AppendUint64(data, uint64(key))
	}
	return data
}

// DecodeKeys reads what Encode wrote.
func DecodeKeys(data []byte) Keys {
	keys := make(Keys, len(data)/keyBytes)
	for i := range keys {
		keys[i] = Key(binary.BigEndian.Uint64(data[i*keyBytes:]))
	}
	return keys
}
