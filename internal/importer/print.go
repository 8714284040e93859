package importer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/yamltext"
)

// Manifest is the scenarios as an EvalDataset, in YAML or JSON, which is known to load as the same scenarios.
func (r *Result) Manifest(name v1alpha1.ObjectName, asYAML bool, validator dataset.Validator) ([]byte, error) {
	scenarios := list(r.Scenarios)
	if len(scenarios) > dataset.MaxObjectBytes {
		return nil, fmt.Errorf("its %d scenarios come to %.1f MiB, and an EvalDataset holds %d; import with -o jsonl, "+
			"and give that file to `evalatch run -f`, or to `evalatch dataset push` for a cluster", len(r.Scenarios), float64(len(scenarios))/(1<<20), dataset.MaxObjectBytes>>20)
	}
	object := jsontext.Value(fmt.Appendf(nil, `{"apiVersion":%q,"kind":"EvalDataset","metadata":{"name":%s},"spec":{"scenarios":%s}}`,
		v1alpha1.GroupVersion, jsonvalue.String(string(name)), scenarios))
	err := object.Indent(jsontext.WithIndent("  "))
	text := fmt.Appendf(nil, "%s\n", []byte(object))
	if asYAML && err == nil {
		text, err = yamltext.Layout{}.Write(object)
	}
	if err != nil {
		return nil, err
	}
	const advice = "import with -o jsonl, which keeps every value as it is"
	bundle, err := manifest.LoadFrom([]string{"-"}, func(string) ([]byte, error) { return text, nil }, nil, validator)
	if problems, refused := errors.AsType[strict.Problems](err); refused && strings.Contains(problems[0].String(), "metadata.name") {
		return nil, fmt.Errorf("%.80q cannot name a dataset; give --name lower-case letters, digits and hyphens", name)
	} else if err != nil {
		return nil, fmt.Errorf("an EvalDataset cannot hold it; %s:\n%w", advice, err)
	} else if bundle.Datasets[0].Digest != r.Digest {
		return nil, errors.New("it has a number that would lose digits in an EvalDataset; " + advice)
	}
	return text, nil
}
