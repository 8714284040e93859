package dataset_test

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/check"
	"github.com/evalatch/evalatch/internal/dataset"
)

func fromSource(source v1alpha1.Source, files dataset.Files) (*dataset.Content, error) {
	return dataset.FromSpec(&v1alpha1.EvalDatasetSpec{Sources: []v1alpha1.Source{source}}, []dataset.Files{files}, check.NewCompiler())
}

func TestAFileThatWouldTakeManyTimesItsSizeIsRefused(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"list.yaml", strings.Repeat(scenario("id: a"), 50_000), "Bucket evals/list.yaml: line 1: the YAML document is over the limit of 2 MiB"},
		{"lines.jsonl", strings.Repeat("{}\n", dataset.MaxScenarios+1), "more than the limit of 1000000 documents"},
		{"list.json", "[" + strings.Repeat("{},", 2*dataset.MaxScenarios) + "{}]", "too many scenarios"},
	} {
		content, err := fromSource(v1alpha1.Source{Flux: &v1alpha1.FluxSource{Kind: "Bucket", Name: "evals"}}, dataset.Files{test.name: []byte(test.text)})
		wantProblem(t, content, err, test.want)
	}
}

func TestAnUploadMeansWhatItsFilesDoInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []string
		for _, id := range rapid.SliceOfNDistinct(rapid.StringMatching(`s[a-c]{1,3}`), 2, 6, rapid.ID).Draw(t, "ids") {
			all = append(all, scenario("id: "+id+", context: "+rapid.SampledFrom([]string{"1.0", "1e3", "9007199254740993", `"a\nb"`, "{b: <, a: é}", "null"}).Draw(t, "context")))
		}
		pack := func(order []string) []byte {
			files := dataset.Files{"a.yaml": []byte(order[0]), "b.yaml": []byte(strings.Join(order[1:], ""))}
			lines, count, err := dataset.ForUpload(files, &v1alpha1.EvalDatasetSpec{}, check.NewCompiler())
			if err != nil || count != len(all) {
				t.Fatalf("%d scenarios, %v", count, err)
			}
			return lines
		}
		lines := pack(all)
		if shuffled := pack(rapid.Permutation(all).Draw(t, "order")); !bytes.Equal(lines, shuffled) {
			t.Fatalf("%s\n%s", lines, shuffled)
		}
		pushed, err := fromSource(v1alpha1.Source{Pushed: &v1alpha1.PushedSource{}}, dataset.UploadFiles("", lines))
		if err != nil || pushed.Digest != mustBuild(t, strings.Join(all, "")).Digest {
			t.Fatalf("%s gave other content: %v", lines, err)
		}
	})
}
