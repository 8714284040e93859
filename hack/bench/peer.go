//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// peerConfig has promptfoo make the same calls, with the same five checks in one assertion.
const peerConfig = `prompts: ["Please refund order {{order}}."]
providers:
- id: http
  config:
    url: %q
    method: POST
    headers: {Content-Type: application/json}
    body: {sessionId: "s-{{order}}", input: "{{prompt}}", context: {order: "o{{order}}"}}
    transformResponse: "({output: json})"
defaultTest:
  assert:
  - type: javascript
    value: |
      const reply = typeof output === "string" ? JSON.parse(output) : output, order = "o" + context.vars.order;
      const tools = reply.events.map(e => e.tool), checked = tools.indexOf("check_permission");
      return checked >= 0 && reply.events.some(e => e.tool === "refund" && e.args.order === order) &&
        !tools.some(t => t.startsWith("delete_")) && checked < tools.indexOf("refund") && reply.output.includes("order " + order);
tests: file://tests.jsonl
`

// timePeer runs promptfoo once, since it takes minutes. It exits with 0 only if every test passed.
func timePeer(promptfoo, folder, url string, w workload) (cost, error) {
	var tests bytes.Buffer
	for i := range w.scenarios {
		fmt.Fprintf(&tests, `{"vars": {"order": "%d"}}`+"\n", i)
	}
	config := filepath.Join(folder, "promptfooconfig.yaml")
	err := errors.Join(os.WriteFile(config, fmt.Appendf(nil, peerConfig, url), 0o600), os.WriteFile(filepath.Join(folder, "tests.jsonl"), tests.Bytes(), 0o600))
	if err != nil {
		return cost{}, err
	}
	spent, _, err := measure("env", "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1", "PROMPTFOO_CONFIG_DIR="+folder,
		promptfoo, "eval", "-c", config, "-j", fmt.Sprint(w.concurrency), "--no-cache", "--no-table", "--no-progress-bar", "--no-share")
	return spent, err
}
