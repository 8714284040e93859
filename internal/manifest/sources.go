package manifest

import (
	"errors"
	"fmt"
	"io"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

// Outside gives the files of a source that no manifest can hold: a Flux source, or what was pushed.
type Outside func(v1alpha1.Source) (dataset.Files, error)

// sourceFiles has an item for each source, which is nil for a ConfigMap that is not among the files.
func (l *loader) sourceFiles(written Placed[v1alpha1.EvalDataset]) (files []dataset.Files, configMaps []string, ok bool) {
	files, ok = make([]dataset.Files, len(written.Object.Spec.Sources)), true
	size := 0
	for i, source := range written.Object.Spec.Sources {
		var err error
		switch {
		case source.ConfigMap != nil:
			configMaps = append(configMaps, string(source.ConfigMap.Name))
			files[i], _ = l.configMap(written.Object.Namespace, source.ConfigMap.Name)
		case l.outside == nil:
			err = fmt.Errorf("this command cannot read %s; give it the scenario files themselves", source)
		default:
			files[i], err = l.outside(source)
		}
		if size += files[i].Size(); size > dataset.MaxSourceBytes {
			l.problems.Add(written.Place, "%v", dataset.ErrSourcesTooLarge)
			return nil, nil, false
		}
		if err != nil {
			l.problems.Add(fmt.Sprintf("%s: spec.sources[%d]", written.Place, i), "%v", err)
			ok = false
		}
	}
	return files, configMaps, ok
}

// ReadScenarioFiles reads files, folders and "-" that hold bare scenarios.
func ReadScenarioFiles(paths []string, stdin io.Reader) (dataset.Files, error) {
	var problems strict.Problems
	files := dataset.Files{}
	for _, path := range expand(paths, &problems) {
		var err error
		if files[path], err = ReadFile(path, stdin, dataset.MaxSourceBytes); err != nil {
			problems.Add(path, "%v", err)
		}
	}
	return files, problems.Err()
}

// ReadDatasetSpec reads the one EvalDataset of a file, and none of its sources.
func ReadDatasetSpec(path string, stdin io.Reader) (*v1alpha1.EvalDatasetSpec, error) {
	documents, err := readDocuments(path, Reader(stdin))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	l := &loader{fileOf: map[string]string{}}
	for _, document := range documents {
		l.addObject(fmt.Sprintf("%s:%d", path, document.Line), document.JSON)
	}
	if len(l.datasets) != 1 || len(l.problems) > 0 {
		return nil, errors.Join(l.problems.Err(), fmt.Errorf("%s must hold one valid EvalDataset", path))
	}
	return &l.datasets[0].Object.Spec, nil
}
