package dataset

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

// MaxSourceBytes bounds the files of all of a dataset's sources together, which the operator holds in memory at once.
const MaxSourceBytes = 128 << 20

// maxExpandedBytes bounds those files as JSON, since each may have aliases.
const maxExpandedBytes = 2 * MaxSourceBytes

// MaxObjectBytes of scenarios leave room for a status within etcd's 1.5 MiB.
const MaxObjectBytes = 1 << 20

// sourceLimits keep one file from taking the operator's memory.
var sourceLimits = strict.Limits{Count: MaxScenarios, YAMLBytes: 2 << 20}

// ErrSourcesTooLarge is for whoever finds that out before all is read.
var ErrSourcesTooLarge = fmt.Errorf("the scenario files are over the limit of %d MiB; split the dataset", MaxSourceBytes>>20)

// Extensions end the names of the files that are read from a folder.
var Extensions = []string{".yaml", ".yml", ".json", ".jsonl", ".ndjson"}

// Files are a source's files by name: the keys of a ConfigMap, or paths in a Flux source.
type Files map[string][]byte

// FilesOf joins the two parts of a ConfigMap. kubectl puts a file that is not UTF-8 in the second.
func FilesOf(data map[string]string, binaryData map[string][]byte) Files {
	files := Files{}
	maps.Copy(files, binaryData)
	for key, text := range data {
		files[key] = []byte(text)
	}
	return files
}

// Size is the bytes of all the files.
func (f Files) Size() (size int) {
	for _, content := range f {
		size += len(content)
	}
	return size
}

// CleanPath gives a path in a Flux source one spelling. The root is ".", and nothing is above it.
func CleanPath(written string) string { return path.Join(".", path.Clean("/"+written)) }

// UnderPath says whether a source with that path reads a file. Both are clean.
func UnderPath(root, file string) bool {
	if file == root {
		return true
	}
	below, inside := strings.CutPrefix(file, root+"/")
	hidden := strings.Contains("/"+below, "/.")
	return (inside || root == ".") && !hidden && slices.Contains(Extensions, strings.ToLower(path.Ext(file)))
}

func (b *builder) addSource(place string, source v1alpha1.Source, files Files) {
	if files == nil {
		b.problems.Add(place, "%s was not found; add it to the files", source)
		return
	}
	names, prefix := slices.Sorted(maps.Keys(files)), ""
	switch {
	case source.Flux != nil:
		prefix = fmt.Sprintf("%s %s/", source.Flux.Kind, source.Flux.Name)
		if len(names) == 0 {
			b.problems.Add(place, "%s is no file, and no folder with a file that ends in %s; correct the path", source, strings.Join(Extensions, ", "))
			return
		}
	case source.ConfigMap != nil:
		prefix = fmt.Sprintf("ConfigMap %s/", source.ConfigMap.Name)
		if key := source.ConfigMap.Key; key != "" && len(names) > 0 {
			if !slices.Contains(names, key) {
				b.problems.Add(place, "%s has no key %q; %s", source, key, strict.Advise(key, names))
				return
			}
			names = []string{key}
		}
	}
	scenarios, problems := len(b.written), len(b.problems)
	for _, name := range names {
		if !b.overfull() {
			documents, err := sourceLimits.Documents(name, files[name])
			b.addFile(prefix+name, documents, err)
			for _, document := range documents {
				b.expanded += len(document.JSON)
			}
		}
	}
	if !b.overfull() && len(b.written) == scenarios && len(b.problems) == problems {
		b.problems.Add(place, "%s holds no scenario; fill it or remove the source", source)
	}
}

func (b *builder) overfull() bool {
	return len(b.written) > MaxScenarios || b.expanded > maxExpandedBytes
}

func (b *builder) addFile(name string, documents []strict.Document, unreadable error) {
	if unreadable != nil {
		b.problems.Add(name, "%v", unreadable)
	}
	b.addDocuments(name, documents)
}

// Join makes one content of several, which must not share an id.
func Join(parts []*Content) (*Content, error) {
	var entries []Entry
	for _, part := range parts {
		entries = append(entries, part.Scenarios...)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.ID, b.ID) })
	for i := 1; i < len(entries); i++ {
		if entries[i].ID == entries[i-1].ID {
			return nil, fmt.Errorf("the id %q is in two files; give each scenario its own", entries[i].ID)
		}
	}
	return newContent(entries), nil
}
