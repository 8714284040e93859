package cli_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/test/taubench"
)

func TestTauBenchGivesTheReferenceFigures(t *testing.T) {
	t.Parallel()
	path, found := taubench.Find()
	if !found {
		t.Skipf("the recording is not at %s", taubench.File)
	}
	records, err := taubench.Load(path)
	must(t, err)
	url := serve(t, records)

	for name, test := range map[string]struct {
		dataset []byte
		shards  string
		want    taubench.Figures
	}{
		"A":                {records.DatasetA(), "shards: 1", taubench.FiguresA},
		"A on four shards": {records.DatasetA(), "shards: 4", taubench.FiguresA},
		"B":                {records.DatasetB(), "shards: 1", taubench.FiguresB},
		"C":                {records.DatasetC(), "shards: 1", taubench.FiguresC},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write("cases.jsonl", string(test.dataset))
			p.writeRun(url, "trials: 4", test.shards)
			status := p.run().exits(exitFailed).status()
			if diff := cmp.Diff(test.want, test.want.Reported(status)); diff != "" {
				t.Errorf("figures (-want +got):\n%s", diff)
			}
		})
	}
}
