package dataset

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

// ForUpload validates scenario files as part of a dataset with that spec, and gives them as JSON Lines that are the same
// whatever their order and formatting. The spec's tools, rubrics and defaults are left for the dataset to add.
// Its error is always a strict.Problems.
func ForUpload(files Files, spec *v1alpha1.EvalDatasetSpec, validator Validator) (lines []byte, scenarios int, err error) {
	shared, problems := readShared(spec, validator)
	if len(problems) > 0 {
		return nil, 0, problems
	}
	for i := range shared.used {
		shared.used[i].Store(true) // the dataset's other scenarios may name them
	}
	b := builder{shared: shared}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		before := len(b.written) + len(b.problems)
		documents, err := strict.Documents(name, files[name])
		if b.addFile(name, documents, err); len(b.written)+len(b.problems) == before {
			b.problems.Add(name, "holds no scenario; fill it or leave it out")
		}
	}
	if _, err := b.build(validator); err != nil {
		return nil, 0, err
	}
	all := make([][]byte, len(b.written))
	for i, scenario := range b.written {
		if all[i], err = jsonvalue.Canonical(scenario.json); err != nil {
			return nil, 0, strict.Problems{{Place: scenario.place(), Message: err.Error()}}
		}
	}
	slices.SortFunc(all, bytes.Compare)
	if lines = bytes.Join(append(all, nil), newline); len(lines) > MaxSourceBytes {
		return nil, 0, strict.Problems{{Message: ErrSourcesTooLarge.Error()}}
	}
	return lines, len(all), nil
}

// UploadFiles makes a source's files of what was pushed.
func UploadFiles(digest v1alpha1.Digest, lines []byte) Files {
	return Files{fmt.Sprintf("pushed %s.jsonl", digest.Short()): lines}
}
