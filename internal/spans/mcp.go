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
	s.inner = true
	s.act(trace.Tool, cmp.Or(s.Attributes.text("gen_ai.tool.name", "mcp.tool.name"), strings.TrimPrefix(s.Name, "tools/call ")), "", nil, nil)
	readGenAITool(s)
}
