package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTraceConvert(t *testing.T) {
	const (
		export = `{"traceID":"1","spans":[{"traceID":"1","spanID":"2","operationName":"check"}]}`
		id     = `{"traceId":"00000000000000000000000000000001"`
		mapped = id + `,"events":[{"state":"check","spanId":"0000000000000002"}],"sight":{"kinds":["state"]}}` + "\n"
	)
	for name, c := range map[string]struct {
		args                  []string
		stdin, mappings       string
		stdout, stderr, fault string
	}{
		"uncaptured events are left out": {args: []string{"-"}, stdin: export, stdout: id + "}\n", stderr: "does not show which tools were called"},
		"a list of mappings":             {args: []string{"-"}, stdin: export, mappings: "- {when: 'true', kind: state}", stdout: mapped, stderr: "warning"},
		"a trajectory's mappings":        {args: []string{"-"}, stdin: export, mappings: "mappings:\n- {when: 'true', kind: state}", stdout: mapped, stderr: "warning"},
		"a line for each conversation": {
			args: []string{"-"}, stdin: `[[{"role":"assistant","content":"<hi>"}],[{"role":"assistant","function_call":{"name":"look"}}]]`,
			stdout: `{"output":"<hi>","events":[],"sight":{"kinds":["tool"]}}` + "\n" + `{"events":[{"tool":"look"}],"sight":{"kinds":["tool"]}}` + "\n",
			stderr: `warning: trace 2 is incomplete: the call of "look" has no result`,
		},
		"a slip in a mapping":       {args: []string{"-"}, mappings: "- {wen: 'true', kind: state}", fault: `mappings[0].wen: unknown field; did you mean "when"?`},
		"a bad line prints nothing": {args: []string{"-"}, stdin: export + "\n{", fault: "-: line 2: invalid JSON"},
		"a missing file":            {args: []string{"absent.json"}, fault: "absent.json: no such file"},
		"no file":                   {fault: "name one file"},
	} {
		t.Run(name, func(t *testing.T) {
			args := append([]string{"convert"}, c.args...)
			if c.mappings != "" {
				file := filepath.Join(t.TempDir(), "mappings.yaml")
				if err := os.WriteFile(file, []byte(c.mappings), 0o600); err != nil {
					t.Fatal(err)
				}
				args = append(args, "--mappings", file)
			}
			var stdout, stderr strings.Builder
			cmd := newTraceCommand()
			cmd.SilenceErrors, cmd.SilenceUsage = true, true
			cmd.SetArgs(args)
			cmd.SetIn(strings.NewReader(c.stdin))
			cmd.SetOut(&stdout)
			cmd.SetErr(&stderr)

			code, err := exitOf(cmd.Execute())
			if c.fault == "" && code != exitOK || c.fault != "" && (code != exitBadInput || !strings.Contains(err.Error(), c.fault)) {
				t.Errorf("exit %d: %v; want %q", code, err, c.fault)
			}
			if stdout.String() != c.stdout || !strings.Contains(stderr.String(), c.stderr) {
				t.Errorf("printed %q and %q, want %q and %q", &stdout, &stderr, c.stdout, c.stderr)
			}
		})
	}
}
