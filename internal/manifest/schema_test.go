package manifest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheSchemasAreThoseOfTheCRDs(t *testing.T) {
	const crds = "../../config/crd/bases"
	// Listing them makes a change to one void this test's cached result.
	definitions, err := os.ReadDir(crds)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "run", "./schemagen", crds, folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	written, err := os.ReadDir(folder)
	if err != nil || len(written) != len(definitions) {
		t.Fatalf("%d CRDs gave %d schemas: %v", len(definitions), len(written), err)
	}
	for _, file := range written {
		want, _ := os.ReadFile(filepath.Join(folder, file.Name()))
		if got, err := schemaFiles.ReadFile("schemas/" + file.Name()); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run go generate ./internal/manifest", file.Name())
		}
	}
}

func TestEveryPatternIsWordedAndEveryRuleIsUnderstood(t *testing.T) {
	env, err := ruleEnv()
	if err != nil {
		t.Fatal(err)
	}
	var visit func(place string, s *schema)
	visit = func(place string, s *schema) {
		if s.Pattern != "" && patternAdvice[s.Pattern] == "" {
			t.Errorf("%s: add %s to patternAdvice", place, s.Pattern)
		}
		for _, rule := range s.Rules {
			_, issues := env.Compile("[dyn(0)].all(self, " + strings.ReplaceAll(rule.Rule, "oldSelf", "self") + ")")
			if _, err := rule.program(); err != nil || issues.Err() != nil || rule.Message == "" {
				t.Errorf("%s: %+v: %v, %v", place, rule, err, issues.Err())
			}
		}
		if s.Items != nil {
			visit(place+"[]", s.Items)
		}
		for name, field := range s.Properties {
			visit(place+"."+name, field)
		}
	}
	for kind, s := range map[string]*schema{"dataset": datasetSchema(), "run": runSchema(), "gate": gateSchema(), "decision": decisionSchema()} {
		visit(kind, s)
	}
}
