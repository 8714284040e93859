package verdict

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// ErrNotABaseline means that a file is of another kind, as opposed to damaged or too new.
var ErrNotABaseline = errors.New("it is not an evalatch baseline; write one with evalatch run --save-baseline FILE")

// baselineFile carries a checksum, because a lost line or a bad merge would silently stop guarding a scenario.
type baselineFile struct {
	// Kind makes it an object of another API, which is passed over in a folder of manifests.
	Kind     string          `json:"kind"`
	Checksum v1alpha1.Digest `json:"checksum"`
	Baseline
}

func (b *Baseline) checksum() v1alpha1.Digest {
	encoded, _ := json.Marshal(b) // nothing in it can fail
	return v1alpha1.Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(encoded)))
}

// File is the baseline as JSON with one scenario on each line, so that a diff shows which ones changed.
func (b *Baseline) File() []byte {
	encoded, _ := json.Marshal(baselineFile{"Baseline", b.checksum(), *b}) // nothing in it can fail
	// A quote within a string is escaped, so this matches nowhere else.
	return append(bytes.ReplaceAll(encoded, []byte(`{"id":`), []byte("\n"+`{"id":`)), '\n')
}

// ParseBaseline reads what File wrote, however it has been indented since.
func ParseBaseline(data []byte) (*Baseline, error) {
	const again = "restore it, or write it again with --save-baseline"
	var head struct {
		Format string `json:"apiVersion"`
	}
	err := json.Unmarshal(data, &head)
	switch {
	case err != nil && bytes.Contains(data, []byte(baselineGroup)):
		return nil, fmt.Errorf("it is damaged (%w); %s", err, again)
	case !strings.HasPrefix(head.Format, baselineGroup):
		return nil, ErrNotABaseline
	case head.Format != BaselineFormat:
		return nil, fmt.Errorf("its apiVersion is %.60q, and this evalatch reads %s; upgrade evalatch", head.Format, BaselineFormat)
	}
	var file baselineFile
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("it is damaged (%w); %s", err, again)
	}
	if file.Checksum != file.checksum() {
		return nil, fmt.Errorf("it is damaged or was edited, since its checksum does not match; %s", again)
	}
	return &file.Baseline, nil
}
