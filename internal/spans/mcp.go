package spans

import (
	"cmp"
	"strings"

	"github.com/evalatch/evalatch/internal/trace"
)

// readMCP reads the spans of MCP clients and servers. The GenAI attributes hold their content.
func readMCP(s *step) {
	if s.Attributes.text("mcp.method.name") != "tools/call" {
		return
	}
	s.mcp = true
	s.act(trace.Tool, cmp.Or(s.Attributes.text("gen_ai.tool.name", "mcp.tool.name"), strings.TrimPrefix(s.Name, "tools/call ")), "", nil, nil)
	readGenAITool(s)
}

// unwrap takes a tool's own result out of MCP's envelope, so that a check reads it as it would a local tool's.
func unwrap(result any) any {
	fields, _ := result.(map[string]any)
	if _, isEnvelope := fields["isError"]; isEnvelope || len(fields) <= 2 {
		if structured := fields["structuredContent"]; structured != nil {
			return structured
		}
	}
	block := fields
	if content, _ := fields["content"].([]any); len(content) == 1 && (len(fields) == 1 || fields["isError"] != nil) {
		block, _ = content[0].(map[string]any)
	}
	if text, isText := block["text"].(string); isText && block["type"] == "text" && len(block) == 2 {
		return parsed(text)
	}
	return result
}
