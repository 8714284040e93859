package spans_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evalatch/evalatch/internal/spans"
)

func TestRealTracesSayWhatTheUserAsked(t *testing.T) {
	for file, want := range map[string]string{
		"kagent-helm":                              "list all Helm releases",
		"kagent-tempo_export_with_batches":         "list all helm releases",
		"langfuse-openai-agents-2025-09-30":        "What's the weather in Tokyo?",
		"strands-adk_live":                         "What is 15 multiplied by 37?",
		"strands-openai_agents_openinference_live": "What is 42 multiplied by 17, then divided by 3?",
		"strands-pydantic_ai_live":                 "What's the weather like in Seattle right now?",
		"strands-smolagents_live":                  "What is the population of Tokyo?",
		"strands-autogen_live":                     "", // its content was not captured
	} {
		data, err := os.ReadFile(filepath.Join("../../../shared/data/traces", file+".json"))
		if err != nil {
			t.Skip("the public traces are not beside the project:", err)
		}
		stories, err := converter(t).Stories(data)
		must(t, err)
		var got string
		for _, told := range stories {
			if told.Agentic && told.Input != nil {
				got += strings.TrimSpace(*told.Input)
			}
		}
		if got != want {
			t.Errorf("%s: the input is %q, want %q", file, got, want)
		}
	}
}

func TestAStoryKeepsThePromptAndTheConversationBeforeIt(t *testing.T) {
	said := func(role, text string) string {
		return fmt.Sprintf(`{"role":%q,"parts":[{"type":"text","content":%q}]}`, role, text)
	}
	heard := "[" + strings.Join([]string{said("system", "Be kind."), said("user", "Hello"), said("assistant", "Hi"), said("user", "Refund 1042")}, ",") + "]"
	told := converter(t).Story([]spans.Span{
		with(agent("support", "", 0, 9, inputKey, "["+said("user", "Refund 1042")+"]", "session.id", "s1", "evalatch.context", `{"user":"u7"}`, "evalatch.feature", "refunds"),
			func(s *spans.Span) { s.Service, s.ServiceVersion = "desk", "1.2" }),
		tool("search", "support", 1, 4, "search"),
		model("inner", "search", 2, 3, inputKey, "["+said("user", "Summarise this page")+"]"),
		model("last", "support", 5, 6, inputKey, heard, outputKey, says("Done")),
		span("thumb", "support", 7, 8, "evalatch.feedback", "Down"),
	})
	prompt := told.Prompts[len(told.Prompts)-1]
	got := fmt.Sprint(*told.Input, "|", len(told.Earlier), "|", prompt.System, "|", len(prompt.Messages), "|", told.Context, "|",
		told.Thread, told.Service, told.Version, told.Feature, told.Feedback)
	if want := `Refund 1042|2|Be kind.|3|{"user":"u7"}|s1desk1.2refundsdown`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if converter(t).Story([]spans.Span{span("GET /health", "", 0, 1)}).Agentic {
		t.Error("a health check is an agent's work")
	}
}
