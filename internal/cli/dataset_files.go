package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/manifest"
	"github.com/evalatch/evalatch/internal/splice"
)

// editableFiles are loaded files whose text is kept.
type editableFiles struct {
	compiler *check.Compiler
	outside  manifest.Outside
	bundle   *manifest.Bundle
	paths    []string
	texts    map[string][]byte
	changed  []string
	// converted is false only if all are JSON Lines, which alone can hold any number.
	converted bool
}

func loadEditable(paths []string, stdin io.Reader, outside manifest.Outside, compiler *check.Compiler) (files *editableFiles, err error) {
	files = &editableFiles{compiler: compiler, outside: outside, texts: map[string][]byte{}}
	read := manifest.Reader(stdin)
	files.bundle, err = manifest.LoadFrom(paths, func(path string) (text []byte, err error) {
		text, err = read(path)
		files.paths, files.texts[path] = append(files.paths, path), text
		files.converted = files.converted || !slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path)))
		return text, err
	}, outside, compiler)
	return files, err
}

// addReferences edits the texts, and loads them again to make sure that nothing else has changed. It returns the ids that it found no place for.
func (f *editableFiles) addReferences(to *manifest.Dataset, byID map[string]jsontext.Value) (unwritten []string, err error) {
	references := splice.References{ByID: byID}
	if !to.Bare {
		references.Dataset, references.ConfigMaps = string(to.Name), to.ConfigMaps
	}
	for _, path := range f.paths {
		if len(byID) == 0 || (to.Bare && path != to.File) {
			continue
		}
		edited, err := references.Into(path, f.texts[path])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if !bytes.Equal(edited, f.texts[path]) {
			f.texts[path], f.changed = edited, append(f.changed, path)
		}
	}
	if unwritten, err = f.verify(to, byID); err != nil {
		return nil, fmt.Errorf("nothing was written, because the files would not mean the same with the references in them: %w", err)
	}
	return unwritten, nil
}

func (f *editableFiles) verify(to *manifest.Dataset, byID map[string]jsontext.Value) (unwritten []string, err error) {
	edited := f.bundle
	if len(f.changed) > 0 {
		if edited, err = manifest.LoadFrom(f.paths, func(path string) ([]byte, error) { return f.texts[path], nil }, f.outside, f.compiler); err != nil {
			return nil, err
		}
	}
	for i := range f.bundle.Datasets {
		before := &f.bundle.Datasets[i]
		after, found := edited.Dataset(before.Namespace, before.Name)
		if !found || len(after.Content.Scenarios) != len(before.Content.Scenarios) || (before != to && after.Digest != before.Digest) {
			return nil, fmt.Errorf("dataset %s would change; give record only the files of %s", before.Name, to.Name)
		}
	}
	after, _ := edited.Dataset(to.Namespace, to.Name)
	for i, old := range to.Content.Scenarios {
		entry, wanted := after.Content.Scenarios[i], byID[old.ID] != nil
		unchanged := bytes.Equal(entry.Body, old.Body)
		if unchanged && !wanted {
			continue
		}
		rest, reference := splitReference(entry.Body)
		oldRest, _ := splitReference(old.Body)
		canonical, _ := jsonvalue.Canonical(byID[old.ID])
		switch arrived := bytes.Equal(reference, canonical); {
		case !wanted:
			return nil, fmt.Errorf("scenario %q would change; if it takes fields from another with <<, give it `reference: null`", old.ID)
		case !reflect.DeepEqual(rest, oldRest):
			return nil, fmt.Errorf("scenario %q would change in more than its reference; give it `reference: null` as its first field", old.ID)
		case unchanged && !arrived:
			unwritten = append(unwritten, old.ID)
		case !arrived:
			return nil, fmt.Errorf("scenario %q would get another reference than was recorded; give it `reference: null` as its first field", old.ID)
		}
	}
	return unwritten, nil
}

func splitReference(body []byte) (rest map[string]jsontext.Value, reference jsontext.Value) {
	_ = json.Unmarshal(body, &rest) // the loader wrote it, in canonical form
	reference = rest["reference"]
	delete(rest, "reference")
	return rest, reference
}

// print writes the file that has changed, or else the dataset's own.
func (f *editableFiles) print(w io.Writer, of *manifest.Dataset) error {
	if len(f.changed) > 1 {
		return fmt.Errorf("the scenarios are in %s, and only one file can be printed; use --in-place", strings.Join(f.changed, " and "))
	}
	_, err := w.Write(f.texts[append(f.changed, of.File)[0]])
	return err
}

func (f *editableFiles) rewrite() error {
	for _, path := range f.changed {
		if err := replaceFile(path, f.texts[path]); err != nil {
			return fmt.Errorf("%s: %w", path, manifest.WithoutPath(err))
		}
	}
	return nil
}

// replaceFile leaves the old text or the new one, whatever happens, by putting a new file in its place.
// That keeps the mode and symbolic links, but not the owner, and other hard links keep the old text.
func replaceFile(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("is not a file that may be written; leave out --in-place")
	}
	return writeWhole(path, info.Mode().Perm(), func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}
