package strict_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
	"github.com/evalatch/evalatch/test/seeded"
)

var files = []string{
	"a: 1\nb: [x, 'y', \"z\"]\n---\n# note\n- &c {d: e}\n- *c\n",
	"---\nbase: &base {a: 1}\nmore:\n  <<: *base\n  a: \"two\"\n  text: |\n    line\n---\n---\nlast: one\n",
	"\ufeff{\"a\": 1}\r\n{\"b\": [2]}\r\n",
	"{a: \"b\", c: d}",
	"a: \"b\"\n",
	"a: \"pasted\u2028text\u0085\"\rb: c\n",
	"a: b\n---\n\ufeff",
	"a: b\n---\n\ufeff\ufeffc: \nd\n",
}

var splitting = seeded.Property{
	Examples: files,
	Holds: func(t rapid.TB, text string) {
		documents, err := strict.Documents("file", []byte(text))
		if err != nil {
			return
		}
		line := 0
		for _, document := range documents {
			if !jsontext.Value(document.JSON).IsValid() || document.Line < max(line, 1) || document.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("line %d, after line %d: %s", document.Line, line, document.JSON)
			}
			line = document.Line
		}
		if len(documents) == 0 || !documents[0].FromYAML || !utf8.ValidString(text) {
			return
		}
		// Nothing before a document may hide it.
		more, err := strict.Documents("file", []byte(text+"\n---\nthe: end\n"))
		if err == nil && (len(more) != len(documents)+1 || string(more[len(documents)].JSON) != `{"the":"end"}`) {
			t.Fatalf("%d documents and one more are %d", len(documents), len(more))
		}
	},
}

func FuzzDocuments(f *testing.F) { splitting.Fuzz(f) }

func TestEveryDocumentIsJSONAndInItsPlace(t *testing.T) { splitting.Check(t) }

var negating = seeded.Property{
	Examples: files,
	Holds: func(t rapid.TB, text string) {
		documents, _ := strict.Documents("file", []byte(text+"\nwhere: ! negated\n"))
		for _, document := range documents {
			if bytes.Contains(document.JSON, []byte(`"where":"negated"`)) && !strings.Contains(text, "negated") {
				t.Fatalf("the ! is lost in %s", document.JSON)
			}
		}
	},
}

func FuzzNegation(f *testing.F) { negating.Fuzz(f) }

func TestNoTextHidesALostNegation(t *testing.T) { negating.Check(t) }

type fuzzed struct {
	Name  string           `json:"name"`
	Count int32            `json:"count"`
	Share *float64         `json:"share"`
	On    bool             `json:"on"`
	Words v1alpha1.Strings `json:"words"`
	Parts []fuzzed         `json:"parts"`
	Sizes map[string]int64 `json:"sizes"`
}

var decoding = seeded.Property{
	Examples: []string{`{"name": "a", "count": 6, "share": 0.5, "on": true, "words": "one", "parts": [{"words": ["a", "b"], "count": 1e3}], "sizes": {"a": 1}}`, `{"name": "b", "count": 2}`},
	Holds: func(t rapid.TB, text string) {
		var got, want fuzzed
		problems := strict.Decode([]byte(text), &got)
		err := json.Unmarshal([]byte(text), &want, json.RejectUnknownMembers(true))
		if err != nil && len(problems) == 0 { // 6.0 is a whole number too
			var canonical []byte
			if canonical, err = jsonvalue.Canonical([]byte(text)); err == nil {
				want = fuzzed{}
				err = json.Unmarshal(canonical, &want, json.RejectUnknownMembers(true))
			}
		}
		if (err == nil) != (len(problems) == 0) || (err == nil && !reflect.DeepEqual(got, want)) {
			t.Fatalf("got %+v, %v; the library gives %+v, %v", got, problems, want, err)
		}
	},
}

func FuzzDecode(f *testing.F) { decoding.Fuzz(f) }

func TestDecodeAgreesWithTheLibrary(t *testing.T) { decoding.Check(t) }

var scheduling = seeded.Property{
	Examples: []string{"0 3 * * 1", "*/5 1-4,7 29 feb ?", "@weekly", "@every 90m", "CRON_TZ=Europe/Paris 0 3 * * *", "TZ=UTC"},
	Holds: func(t rapid.TB, text string) {
		now := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
		if schedule, err := strict.Cron(text, now); err == nil && !schedule.Next(now).After(now) {
			t.Fatalf("it comes next at %v", schedule.Next(now))
		}
	},
}

func FuzzCron(f *testing.F) { scheduling.Fuzz(f) }

func TestAnAcceptedScheduleComes(t *testing.T) { scheduling.Check(t) }
