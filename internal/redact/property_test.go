package redact_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/leak"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
	"github.com/evalatch/evalatch/test/taubench"
)

func holdInvariants(t rapid.TB, r *redact.Rules, input []byte) []byte {
	t.Helper()
	valid := func(data []byte) bool { return jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true)) }
	before := bytes.Clone(input)
	once := r.Begin().JSON(input)
	if !bytes.Equal(input, before) {
		t.Fatalf("the input %q was overwritten", before)
	}
	if !valid(input) {
		return once
	}
	if twice := r.Begin().JSON(once); !valid(once) || !bytes.Equal(once, twice) {
		t.Fatalf("%q\ngave %q\nthen %q", input, once, twice)
	}
	return once
}

func FuzzJSON(f *testing.F) {
	for input := range examples {
		f.Add([]byte(input))
	}
	r := rules(f, listed)
	f.Fuzz(func(t *testing.T, input []byte) { holdInvariants(t, r, input) })
}

var planted = []string{"mia.li@example.com", "4111 1111 1111 1111", "(415) 555-0134", "DE89370400440532013000", "ghp_" + strings.Repeat("q7Zk2X", 6), "#W77", "Zoë O'Neil"}

func TestNoValueSurvivesWhereverItStands(t *testing.T) {
	r, finder := rules(t, listed), leak.New(leak.Rules{Secrets: true, PersonalData: true, Values: planted})
	words := rapid.SampledFrom(append([]string{"ok", `"`, "\\", "é", "[EMAIL_1]", "{", "password", ":"}, planted...))
	texts := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(words, 0, 4).Draw(t, "words"), rapid.SampledFrom([]string{", ", "\n", "。"}).Draw(t, "gap"))
	})
	var values *rapid.Generator[any]
	inner := rapid.Deferred(func() *rapid.Generator[any] { return values })
	encode := func(value any) []byte { encoded, _ := json.Marshal(value); return encoded }
	values = rapid.OneOf(texts.AsAny(), texts.AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(texts, inner, 0, 2).AsAny(),
		rapid.Map(texts, func(text string) any { return string(encode([]string{string(encode(map[string]string{text: text}))})) }))
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			redacted := holdInvariants(t, r, encode([]any{values.Draw(t, "value"), map[string]string{"first_name": "Zoë O'Neil"}}))
			if found := finder.Find(string(redacted)); found != nil {
				t.Fatalf("%s is left in %s", found[0].Kind, redacted)
			}
		})
	}
}

func TestNoCutLaysAValueBare(t *testing.T) {
	r := rules(t, listed)
	for _, value := range planted {
		body := `{"first_name": "` + value + `"}`
		for limit := len(`{"first_name": "`) + len("…") + 2; limit <= len(body); limit++ {
			message, known := "it said "+strconv.Quote(v1alpha1.Truncate(body, limit)), r.Begin()
			known.Learn([]byte(body))
			prose := "it said " + v1alpha1.Truncate(strings.Replace(body, "first_name", "other_name", 1), limit)
			redacted := []string{known.Message(message), known.Message(prose), r.Begin().Fault(message)}
			if value != "Zoë O'Neil" { // nothing shows that it is a name
				redacted = append(redacted, r.Begin().Fault(prose))
			}
			for _, got := range redacted {
				if strings.Contains(got, value[:2]) {
					t.Errorf("%s is cut at %d: %s", value, limit, got)
				}
			}
		}
	}
}

const clean = `{"output":"Your refund of 12.50 is on its way.\nAnything else?","events":[{"tool":"get_reservation_details",` +
	`"args":{"reservation_id":"NO6JO3"},"result":"{\"flight\": \"HAT136\", \"at\": \"2024-05-15 15:00:00\", \"product\": 6086499569}"}]}`

func TestATraceWithNothingToRedactIsNotCopied(t *testing.T) {
	r, input := rules(t), []byte(clean)
	allocations := testing.AllocsPerRun(100, func() {
		if output := r.Begin().Native(input); &output[0] != &input[0] {
			t.Fatalf("got %s", output)
		}
	})
	if allocations > 0 && !raceDetector {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkNative(b *testing.B) {
	run := func(name string, r *redact.Rules, traces ...[]byte) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(bytes.Join(traces, nil))))
			b.ReportAllocs()
			for b.Loop() {
				for _, native := range traces {
					r.Begin().Native(native)
				}
			}
		})
	}
	run("clean", rules(b), []byte(clean))
	run("one address", rules(b), []byte(strings.Replace(clean, "NO6JO3", "mia@example.com", 1)))
	var crowd []byte
	for i := range 20_000 {
		crowd = fmt.Appendf(crowd, "#W%d +4915%09d 1,111", i, i)
	}
	run("40,000 values", rules(b, listed), trace.Text(string(crowd)+strings.Repeat(",111", 50_000)))
	path, found := taubench.Find()
	if !found {
		b.Skipf("the recording is not at %s", taubench.File)
	}
	records, err := taubench.Load(path)
	if err != nil {
		b.Fatal(err)
	}
	var traces [][]byte
	for _, record := range records {
		encoded, _ := json.Marshal(record.Messages)
		traces = append(traces, encoded)
	}
	run("tau-bench", rules(b), traces...)
	run("tau-bench with fields", rules(b, &v1alpha1.Redaction{Fields: []string{"first_name", "last_name", "address", "dob"}, Patterns: []string{`#W\d+`}}), traces...)
}
