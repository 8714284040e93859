package cli_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/pattern"
	"github.com/evalatch/evalatch/internal/production"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/internal/trace"
	attempts "github.com/evalatch/evalatch/internal/trial"
)

// failedRun is one of AgentRx's, on a retail task of τ-bench.
type failedRun struct {
	TaskID int `json:"task_id"`
	Info   struct {
		Task struct {
			Actions []struct {
				Name   string
				Kwargs json.RawMessage
			}
		}
	}
	Traj []struct {
		ToolCalls []struct{ ID string } `json:"tool_calls"`
	}
}

func (r *failedRun) made(callID string) bool {
	for _, message := range r.Traj {
		if slices.ContainsFunc(message.ToolCalls, func(call struct{ ID string }) bool { return call.ID == callID }) {
			return true
		}
	}
	return false
}

func (r *failedRun) expected() string {
	var events []string
	for _, action := range r.Info.Task.Actions {
		events = append(events, fmt.Sprintf(`{"tool":%q,"args":%s}`, action.Name, action.Kwargs))
	}
	return `{"events":[` + strings.Join(events, ",") + `]}`
}

func TestAgentRxRunsImportClusterAndPromoteWithoutTheirAddresses(t *testing.T) {
	file, err := filepath.Abs("../../../shared/data/agentrx/tau_dataset_failed.json")
	must(t, err)
	data, err := os.ReadFile(file)
	if err != nil {
		t.Skip("../shared/data is not beside the repository")
	}
	var runs []failedRun
	must(t, json.Unmarshal(data, &runs))
	addresses := regexp.MustCompile(`[a-z0-9._]+@[a-z0-9.]+\.[a-z]+`).FindAllString(strings.ToLower(strings.ReplaceAll(string(data), `\n`, " ")), -1)
	slices.Sort(addresses)
	if addresses = slices.Compact(addresses); len(runs) != 29 || len(addresses) < 20 {
		t.Fatalf("the data has %d runs and %d addresses", len(runs), len(addresses))
	}

	p := newProject(t)
	// While a connection is open, no command removes the write-ahead log as it ends.
	holder, err := sql.Open("sqlite", filepath.Join(p.dir, "store.db"))
	must(t, err)
	defer func() { must(t, holder.Close()) }()
	_, err = holder.ExecContext(t.Context(), "PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_schema")
	must(t, err)
	var printed strings.Builder
	evalatch := func(args ...string) []byte {
		done := p.evalatch(append(args, "--store", "store.db")...).exits(exitPassed)
		printed.WriteString(done.stdout.String() + done.stderr.String())
		return []byte(done.stdout.String())
	}
	contains(t, string(evalatch("trace", "import", file)), "stored 29 traces")
	var summaries []production.Summary
	must(t, json.Unmarshal(evalatch("trace", "list", "-o", "json"), &summaries))

	var appended []byte
	sources := map[string]*production.Trace{}
	for _, summary := range summaries {
		source := &production.Trace{}
		must(t, strict.Decode(evalatch("trace", "get", summary.ID, "-o", "json"), source).Err())
		run := &runs[slices.IndexFunc(runs, func(r failedRun) bool { return r.made(source.Reply.Events[0].CallID) })]
		p.write("good.json", run.expected())
		evalatch("label", "add", source.ID, "--verdict", "wrong")
		for _, grain := range []string{"step", "turn", "thread"} {
			appended = append(appended, evalatch("dataset", "promote", source.ID, "--grain", grain, "--risk", "high", "--good", "good.json")...)
		}
		sources[source.ID] = source
	}

	var clusters []pattern.Cluster
	must(t, json.Unmarshal(evalatch("trace", "cluster", "--save", "-o", "json"), &clusters))
	clustered := 0
	for _, cluster := range clusters {
		must(t, json.Unmarshal(evalatch("trace", "list", "--in-cluster", cluster.ID, "-o", "json"), &summaries))
		equal(t, "the traces in "+cluster.ID, cluster.Size, len(summaries))
		clustered += cluster.Size
	}
	if clustered != 29 || len(clusters) < 2 {
		t.Errorf("%d traces are in %d clusters", clustered, len(clusters))
	}

	p.write("promoted.yaml", string(appended))
	evalatch("validate", "-f", "promoted.yaml")
	equal(t, "the scenarios with a code check", map[string]int{"step": 24, "turn": 24, "thread": 24}, rejectTheirSources(t, appended, sources))

	files := rawAndUnpacked(t, filepath.Join(p.dir, "store.db")) + rawAndUnpacked(t, filepath.Join(p.dir, "store.db-wal"))
	for _, text := range []string{p.stored("store.db"), files, printed.String()} {
		contains(t, text, "[EMAIL_1]")
		lacks(t, strings.ToLower(text), addresses...)
	}
}

// rejectTheirSources counts, by grain, the scenarios that have a code check. A thread's must reject the stored trace itself.
func rejectTheirSources(t *testing.T, file []byte, sources map[string]*production.Trace) map[string]int {
	documents, err := strict.Documents("promoted.yaml", file)
	must(t, err)
	compiler, checked := attempts.NewCompiler(), map[string]int{}
	content, err := dataset.FromDocuments("promoted.yaml", documents, compiler)
	must(t, err)
	equal(t, "the scenarios", 3*len(sources), len(content.Scenarios))
	for _, entry := range content.Scenarios {
		scenario := entry.Scenario()
		suite, _ := compiler.Compile(scenario)
		if len(suite.Names()) == 0 {
			equal(t, entry.ID+" is left to finish", true, entry.Unasked)
			continue
		}
		grain, _, _ := strings.Cut(entry.ID, "-")
		source, err := trace.ParseNative(scenario.Counterexamples[0])
		if checked[grain]++; grain == "thread" {
			source, err = sources[scenario.Source.Trace].Reply.Trace()
		}
		must(t, err)
		for _, score := range suite.Replay(source) {
			equal(t, entry.ID+" "+score.Check, trace.Fail, score.Outcome)
		}
	}
	return checked
}

// rawAndUnpacked is a file with what can be read of each compressed value in it, which may be one that no table holds any more.
func rawAndUnpacked(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	must(t, err)
	defer decoder.Close()
	all, magic := bytes.NewBuffer(slices.Clone(data)), []byte{0x28, 0xb5, 0x2f, 0xfd}
	for start := bytes.Index(data, magic); start >= 0; start = bytes.Index(data, magic) {
		if decoder.Reset(bytes.NewReader(data[start:])) == nil {
			_, _ = io.Copy(all, decoder) // it ends in an error where the value or its page does
		}
		data = data[start+1:]
	}
	return all.String()
}
