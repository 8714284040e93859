package checker

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/test/seeded"
)

var requesting = seeded.Property{
	Examples: []string{good, `{"task": {"q": 1}, "expected": ["more"], "branches": [` + price + `, ` + stock + `, {"name": "more", "result": {"answer": "none", "confidence": 1}, "evidence": "row 7", "confidence": 0.5}]}`},
	Holds: func(t rapid.TB, text string) {
		config, err := ReadConfig("checker.yaml", []byte(example))
		if err != nil {
			t.Fatalf("%v", err)
		}
		f, err := config.readRequest([]byte(text))
		if err != nil {
			return
		}
		c, err := New(config)
		if err != nil {
			t.Fatalf("%v", err)
		}
		defer c.Close()
		if len(failed(c.check(context.Background(), f))) > 0 {
			return
		}
		for _, name := range []string{"price", "stock"} {
			if !slices.ContainsFunc(f.branches, func(b branch) bool {
				result, _ := b.result.(map[string]any)
				answer, _ := result["answer"].(string)
				return b.name == name && strings.TrimSpace(answer) != "" && b.evidence != nil
			}) {
				t.Fatalf("it passes without an answer and evidence from %s", name)
			}
		}
	},
}

func FuzzRequest(f *testing.F) { requesting.Fuzz(f) }

func TestNoRequestPassesWithoutItsAnswers(t *testing.T) { requesting.Check(t) }

var configuring = seeded.Property{
	Examples: []string{example, "timeout: 5s\nconcurrency: 2\nconfidenceFields: sure\n" + example + "  every: 1h\n"},
	Holds: func(t rapid.TB, text string) {
		config, err := ReadConfig("checker.yaml", []byte(text))
		if (err == nil) == (config == nil) || (err != nil && !strings.HasPrefix(err.Error(), "checker.yaml: ")) {
			t.Fatalf("neither a configuration nor an error that names the file: %v", err)
		}
	},
}

func FuzzReadConfig(f *testing.F) { configuring.Fuzz(f) }

func TestAConfigurationIsReadOrRefusedByName(t *testing.T) { configuring.Check(t) }

var linking = seeded.Property{
	Examples: []string{"00-4BF92F3577B34DA6A3CE929D0E0E4736-00f067aa0ba902b7-01", "00-00000000000000000000000000000000-00f067aa0ba902b7-01"},
	Holds: func(t rapid.TB, text string) {
		if id := traceID(text); id != "" {
			if raw, err := hex.DecodeString(id); err != nil || len(raw) != 16 || [16]byte(raw) == [16]byte{} || !strings.EqualFold(id, strings.Split(text, "-")[1]) {
				t.Fatalf("the id is %q", id)
			}
		}
	},
}

func FuzzTraceparent(f *testing.F) { linking.Fuzz(f) }

func TestATraceIdIsThatOfTheHeader(t *testing.T) { linking.Check(t) }
