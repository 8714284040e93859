// Package manifest reads files as a cluster would: it applies the API server's defaults and refusals
// to evalatch's kinds, and builds each dataset as the operator does.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/strict"
)

// Bundle is what a set of files holds.
type Bundle struct {
	Datasets  []Dataset
	Runs      []Placed[v1alpha1.EvalRun]
	Gates     []Placed[v1alpha1.ReleaseGate]
	Decisions []Placed[v1alpha1.ReleaseDecision]
}

// Placed is an object and where it was written, for messages.
type Placed[T any] struct {
	Object *T
	Place  string
}

// Dataset is an EvalDataset or a bare scenario file, built.
type Dataset struct {
	v1alpha1.DatasetIdentity
	Namespace string
	Content   *dataset.Content
	Place     string
	// File is the path that it was read from, and Bare says that this holds only scenarios.
	File string
	Bare bool
	// ConfigMaps are the names of its sources.
	ConfigMaps []string
	// Written is the manifest, unless there is none or it is over dataset.MaxObjectBytes.
	Written *v1alpha1.EvalDataset
}

// Dataset finds a dataset by name. An object without a namespace is in whichever one the files are applied to.
func (b *Bundle) Dataset(namespace string, name v1alpha1.ObjectName) (*Dataset, bool) {
	i := slices.IndexFunc(b.Datasets, func(d Dataset) bool { return d.Name == name && sameNamespace(d.Namespace, namespace) })
	if i < 0 {
		return nil, false
	}
	return &b.Datasets[i], true
}

func sameNamespace(a, b string) bool { return a == b || a == "" || b == "" }

// Load reads files, folders and "-". Its error is a strict.Problems with everything that is wrong.
func Load(paths []string, stdin io.Reader, validator dataset.Validator) (*Bundle, error) {
	return LoadFrom(paths, Reader(stdin), nil, validator)
}

// LoadFrom is Load with another way to get each file's bytes, and, unless outside is nil, with the sources that are no ConfigMaps.
func LoadFrom(paths []string, read func(path string) ([]byte, error), outside Outside, validator dataset.Validator) (*Bundle, error) {
	l := &loader{validator: validator, outside: outside, fileOf: map[string]string{}}
	for _, path := range expand(paths, &l.problems) {
		documents, err := readDocuments(path, read)
		if l.file = path; path == "-" {
			path = "stdin"
		}
		switch {
		case err != nil:
			l.problems.Add(path, "%v", err)
		case len(documents) == 0:
			l.problems.Add(path, "is empty; write a manifest or scenarios in it")
		case readHeader(documents[0].JSON).TypeMeta == metav1.TypeMeta{}:
			l.addScenarioFile(path, documents)
		default:
			for _, document := range documents {
				l.addObject(fmt.Sprintf("%s:%d", path, document.Line), document.JSON)
			}
		}
	}
	// Last, since a ConfigMap may come after the dataset that reads it.
	for _, written := range l.datasets {
		l.buildDataset(written)
	}
	l.readPrompts()
	return &l.bundle, l.problems.Err()
}

type loader struct {
	validator dataset.Validator
	outside   Outside
	// file is the one being read, and fileOf holds that of each dataset.
	file       string
	fileOf     map[string]string
	bundle     Bundle
	datasets   []Placed[v1alpha1.EvalDataset]
	configMaps []Placed[configMap]
	problems   strict.Problems
}

type header struct {
	metav1.TypeMeta
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Items []jsontext.Value `json:"items"`
}

// readHeader reads what it can, going on past a wrong type; the strict decoding that follows reports that.
func readHeader(document []byte) (h header) {
	_ = json.Unmarshal(document, &h, jsonv1.ReportErrorsWithLegacySemantics(true))
	return h
}

// configMap is decoded only if a dataset reads it, so that an unrelated one cannot be in the way.
type configMap struct {
	namespace, name string
	document        []byte
}

func (l *loader) addObject(place string, document []byte) {
	h := readHeader(document)
	if h.Kind != "" {
		place = fmt.Sprintf("%s (%s %s)", place, h.Kind, h.Metadata.Name)
	}
	kinds := []string{v1alpha1.KindEvalDataset, v1alpha1.KindEvalRun, v1alpha1.KindReleaseGate, v1alpha1.KindReleaseDecision}
	switch ours := slices.Contains(kinds, h.Kind); {
	case h.APIVersion == "" || h.Kind == "":
		l.problems.Add(place, "has no apiVersion or no kind; add them, or put bare scenarios in a file of their own")
	case h.APIVersion == "v1" && h.Kind == "List":
		for i, item := range h.Items {
			l.addObject(fmt.Sprintf("%s items[%d]", place, i), item)
		}
	case h.APIVersion == "v1" && h.Kind == "ConfigMap":
		l.configMaps = append(l.configMaps, Placed[configMap]{&configMap{h.Metadata.Namespace, h.Metadata.Name, document}, place})
	case ours && h.APIVersion != v1alpha1.GroupVersion.String():
		l.problems.Add(place, "apiVersion: %q is not known; use %s", h.APIVersion, v1alpha1.GroupVersion)
	case h.Kind == v1alpha1.KindEvalDataset:
		l.fileOf[place] = l.file
		l.datasets = collect(l, l.datasets, place, document, DecodeEvalDataset)
	case h.Kind == v1alpha1.KindEvalRun:
		l.bundle.Runs = collect(l, l.bundle.Runs, place, document, DecodeEvalRun)
	case h.Kind == v1alpha1.KindReleaseGate:
		l.bundle.Gates = collect(l, l.bundle.Gates, place, document, DecodeReleaseGate)
	case h.Kind == v1alpha1.KindReleaseDecision:
		l.bundle.Decisions = collect(l, l.bundle.Decisions, place, document, DecodeReleaseDecision)
	case strings.HasPrefix(h.APIVersion, v1alpha1.GroupVersion.Group+"/"):
		l.problems.Add(place, "kind: %q is not known; %s", h.Kind, strict.Advise(h.Kind, kinds))
	}
}

func collect[T any](l *loader, list []Placed[T], place string, document []byte, decode func([]byte) (*T, strict.Problems)) []Placed[T] {
	object, problems := decode(document)
	if l.problems.Include(place, problems); len(problems) > 0 {
		return list
	}
	return append(list, Placed[T]{object, place})
}

func (l *loader) addScenarioFile(path string, documents []strict.Document) {
	content, err := dataset.FromDocuments(path, documents, l.validator)
	if problems, refused := errors.AsType[strict.Problems](err); refused {
		for _, problem := range problems {
			l.problems.Add(cmp.Or(problem.Place, path), "%s", problem.Message)
		}
		return
	}
	l.addDataset(Dataset{DatasetIdentity: v1alpha1.DatasetIdentity{Name: NameOfFile(path)}, Content: content, Place: path, File: l.file, Bare: true})
}

// NameOfFile makes an object name of a file's: "Smoke cases.jsonl" is smoke-cases.
func NameOfFile(path string) v1alpha1.ObjectName {
	stem := strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	words := strings.FieldsFunc(stem, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' })
	return v1alpha1.ObjectName(cmp.Or(strings.Trim(strings.Join(words, "-"), ".-"), "scenarios"))
}

func (l *loader) buildDataset(written Placed[v1alpha1.EvalDataset]) {
	object := written.Object
	files, sources, ok := l.sourceFiles(written)
	if !ok {
		return
	}
	content, err := dataset.FromSpec(&object.Spec, files, l.validator)
	if problems, refused := errors.AsType[strict.Problems](err); refused {
		l.problems.Include(written.Place, problems)
		return
	}
	l.addDataset(Dataset{
		DatasetIdentity: v1alpha1.DatasetIdentity{Name: v1alpha1.ObjectName(object.Name), Version: object.Spec.Version},
		Namespace:       object.Namespace, Content: content, Place: written.Place, File: l.fileOf[written.Place], ConfigMaps: sources,
		Written: ifItFits(object),
	})
}

func ifItFits(object *v1alpha1.EvalDataset) *v1alpha1.EvalDataset {
	size := 0
	for _, items := range [][]runtime.RawExtension{object.Spec.Scenarios, object.Spec.Tools, object.Spec.Rubrics} {
		for _, item := range items {
			size += len(item.Raw)
		}
	}
	if size > dataset.MaxObjectBytes {
		return nil
	}
	return object
}

func (l *loader) filesOf(source Placed[configMap]) dataset.Files {
	var parts struct {
		Data       map[string]string `json:"data"`
		BinaryData map[string][]byte `json:"binaryData"`
	}
	if err := json.Unmarshal(source.Object.document, &parts); err != nil {
		l.problems.Add(source.Place, "each value of data must be text, and of binaryData base64; start a block of scenarios with |")
	}
	return dataset.FilesOf(parts.Data, parts.BinaryData)
}

func (l *loader) addDataset(built Dataset) {
	if other, taken := l.bundle.Dataset(built.Namespace, built.Name); taken {
		l.problems.Add(built.Place, "a dataset named %q is already at %s; rename one", built.Name, other.Place)
		return
	}
	built.Digest = built.Content.Digest
	l.bundle.Datasets = append(l.bundle.Datasets, built)
}
