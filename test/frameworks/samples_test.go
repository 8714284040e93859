package frameworks_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	samples = root + "/config/samples/agents/"
	page    = root + "/docs/connect.md"
)

func sampleFiles(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(samples + "*.yaml")
	must(t, err)
	if len(files) == 0 {
		t.Fatalf("%s holds no sample", samples)
	}
	return files
}

func TestSamplesAreValid(t *testing.T) {
	for _, file := range sampleFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			stdout, stderr, code := evalatch(t, read(t, file), nil, "validate")
			if code != 0 || !strings.Contains(stdout, "ok  EvalRun") {
				t.Errorf("validate exited with %d:\n%s%s", code, stdout, stderr)
			}
		})
	}
}

func TestPageShowsEachSampleAsItIs(t *testing.T) {
	var want, shown []string
	for _, file := range sampleFiles(t) {
		want = append(want, read(t, file))
	}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		shown = append(shown, block[1])
	}
	slices.Sort(want)
	slices.Sort(shown)
	if diff := cmp.Diff(want, shown); diff != "" {
		t.Errorf("the page's manifests differ (-samples +page):\n%s", diff)
	}
}

// sample returns one with its agent replaced, and never one that still names the original.
func sample(t *testing.T, name, original, replacement string) string {
	t.Helper()
	before, after, found := strings.Cut(read(t, samples+name+".yaml"), original)
	if !found {
		t.Fatalf("the sample %s no longer holds %s", name, original)
	}
	return before + replacement + after
}

func TestSamplesRun(t *testing.T) {
	const answer = "Your refund is on its way."
	order := object{"order": "1042"}
	for name, agent := range map[string]struct {
		// path is where it listens, and header what carries its token.
		path, header, token string
		reply               object
	}{
		"native": {path: "/eval", reply: object{"events": []object{{"tool": "refund", "args": order}}}},
		"custom": {path: "/ask", reply: object{"answer": answer, "steps": []object{{"name": "refund", "input": order}}}},
		"openai": {"/v1/chat/completions", "Authorization", "Bearer sesame", object{
			"choices": []object{{"message": object{"role": "assistant", "content": answer}, "finish_reason": "stop"}},
		}},
		"anthropic": {"/v1/messages", "X-Api-Key", "sesame", object{
			"type": "message", "role": "assistant", "content": []object{{"type": "text", "text": answer}}, "stop_reason": "end_turn",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != agent.path || r.Header.Get(agent.header) != agent.token {
					t.Errorf("got a request for %s with the headers %v", r.URL.Path, r.Header)
				}
				reply(w, agent.reply)
			}))
			run(t, sample(t, name, "http://localhost:8080", url), "EVALATCH_SECRET_AGENT_TOKEN=sesame").passes(3)
		})
	}
	t.Run("model", func(t *testing.T) {
		t.Parallel()
		run(t, sample(t, "model", "https://api.openai.com/v1", scriptedModel(t, clerk)), "EVALATCH_SECRET_OPENAI_KEY=sesame").passes(3)
	})
	t.Run("command", func(t *testing.T) {
		run(t, sample(t, "command", "agent.js", "agents/openai-agents.js"), nodeEnvironment(t)...).passes(3)
	})
}
