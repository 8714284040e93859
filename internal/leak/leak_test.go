package leak_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/internal/leak"
	_ "github.com/evalatch/evalatch/test/seeded" // the same cases each time
)

var everything = leak.New(leak.Rules{Secrets: true, PersonalData: true})

// random makes keys at run time, so that no scanner takes this file for a leak.
func random(length int) string { return strings.Repeat("q7Zk2Xw9Lm4Tb", 10)[:length] }

var leaks = map[string]leak.Kind{
	"sk-ant-api03-" + random(90):                        "an Anthropic key",
	"sk-proj-" + random(60):                             "an API key",
	"AKIA" + strings.ToUpper(random(16)):                "an AWS access key",
	"AIza" + random(35):                                 "a Google API key",
	"ghp_" + random(36):                                 "a GitHub token",
	"xoxb-1234-5678-" + random(24):                      "a Slack token",
	"sk_live_" + random(24):                             "a Stripe key",
	"eyJ" + random(17) + ".eyJ" + random(9) + ".c2ln-_": "a JSON Web Token",

	"-----BEGIN RSA PRIVATE" + " KEY-----\n" + random(64) + "\n-----END RSA PRIVATE KEY-----": "a private key",

	"mia.li+air@mail.example.com": "an e-mail address",
	"josé@example.es":             "an e-mail address",
	"4111111111111111":            "a card number",
	"5555 5555 5555 4444":         "a card number",
	"3782-822463-10005":           "a card number",
	"DE89370400440532013000":      "an IBAN",
	"GB82 WEST 1234 5698 7654 32": "an IBAN",
	"536-22-8145":                 "a social security number",
	"(415) 555-0134":              "a phone number",
	"415\u2011555\u20110134":      "a phone number",
	"1-415-555-0134":              "a phone number",
	"+44 (0)20 7946 0958":         "a phone number",
	"090-1234-5678":               "a phone number",
	"03-1234-5678":                "a phone number",
	"020 7946 0958":               "a phone number",
	"07700 900123":                "a phone number",
	"06.12.34.56.78":              "a phone number",
	"+4915123456789":              "a phone number",
}

func found(finder *leak.Finder, text string, supplied ...string) string {
	var all []string
	for _, finding := range finder.Find(text, supplied...) {
		all = append(all, string(finding.Kind)+": "+text[finding.Start:finding.End])
	}
	return strings.Join(all, "; ")
}

func escape(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func TestEachKindIsFoundInPlaceHoweverOftenItWasEscaped(t *testing.T) {
	for value, kind := range leaks {
		for _, around := range [][2]string{{"", ""}, {"it is\n", "\nand more"}, {`{"a":"`, `"}`}, {"**", "**, yes"}, {"是", "。"}, {"key=", "&b"}} {
			text, want := around[0]+value+around[1], value
			for range 4 {
				if got := found(everything, text); got != string(kind)+": "+want {
					t.Errorf("%q gave %q, want %s", text, got, kind)
				}
				text, want = escape(text), escape(want)
			}
		}
	}
}

func TestWhatSurroundsAValueCounts(t *testing.T) {
	for text, want := range map[string]string{
		`bob\u0040example.com.`:                 `an e-mail address: bob\u0040example.com`,
		"4111 1111 1111 1111 12/28":             "a card number: 4111 1111 1111 1111",
		"order 7 4111111111111111":              "a card number: 4111111111111111",
		`{"phone_number":"020 7946 0958"}`:      "a phone number: 020 7946 0958",
		"お電話番号は0312345678です":                    "a phone number: 0312345678",
		"Her SSN is 536228145.":                 "a social security number: 536228145",
		"postgres://app:hunter2@db/x":           "a password in a URL: hunter2",
		"Authorization: Bearer " + random(30):   "a bearer token: " + random(30),
		"/v1/key_ghp_" + random(36):             "a GitHub token: ghp_" + random(36),
		"-----BEGIN PRIVATE" + " KEY-----\nMII": "a private key: -----BEGIN PRIVATE" + " KEY-----\nMII",
	} {
		if got := found(everything, text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestLookalikesAreNoLeak(t *testing.T) {
	for _, text := range []string{
		"sk-xxxxxxxxxxxxxxxxxxxxxxxx", "sk-your-api-key-goes-right-here", "risk-" + random(30), "Bearer YOUR_ACCESS_TOKEN_HERE",
		"-----BEGIN PUBLIC KEY-----", "https://user:password@host/", "https://host:8080/a", "eyJ" + random(40),
		"logo@2x.png", "react@18.2.0", "git@example.com:a/b", "@mia.li", "a@b",
		"4111111111111112", "1715000000000004", "0.4111111111111111", "a4111111111111111", "41111111111111110000", "DE89370400440532013001",
		"2024-05-15 15:00:00 +0000 2024", "2024-05-15 2024-05-16", "+1234567.89", "192.168.100.1000", "1-800-555-0134", "+1 888 555 0134",
		"000-12-3456", "ORD-415-555-0134", "415-555-0134-22", "order 4155550134", "hotel 4155550134", "550e8400-e29b-41d4-a716-446655440000",
		"06.01.27 10.30", "000-0000-0042", "03-2026 1200",
	} {
		if got := found(everything, text); got != "" {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestRules(t *testing.T) {
	personal, key := leak.Rules{PersonalData: true}, "ghp_"+random(36)
	for name, test := range map[string]struct {
		rules                leak.Rules
		text, supplied, want string
	}{
		"secrets are off":           {personal, key, "", ""},
		"personal data is off":      {leak.Rules{Secrets: true, Values: []string{"x1"}}, "bob@example.com", "", ""},
		"a supplied address":        {personal, "Bob@example.com", `{"to":"\nbob@example.com"}`, ""},
		"part of a supplied one":    {personal, "bob@example.com", "jimbob@example.com", "an e-mail address: bob@example.com"},
		"a number written anew":     {personal, "+1 (415) 555-0134, 4111-1111-1111-1111", "4155550134 and 4111111111111111", ""},
		"another number":            {personal, "415-555-0135", "4155550134", "a phone number: 415-555-0135"},
		"a supplied secret":         {leak.Rules{Secrets: true}, key, key, "a GitHub token: " + key},
		"a supplied, listed number": {leak.Rules{Values: []string{"4155550134"}}, "415-555-0134", "4155550134", "a listed value: 415-555-0134"},
		"case and composition":      {leak.Rules{Values: []string{"café"}}, "İ CAFÉ cafe\u0301", "", "a listed value: CAFÉ; a listed value: cafe\u0301"},
		"a value after a backslash": {leak.Rules{Values: []string{"nancy", ""}}, `CORP\nancy`, "", "a listed value: nancy"},
		"an escaped value":          {leak.Rules{Values: []string{`a"😀`}}, `a\"\ud83d\ude00`, "", `a listed value: a\"\ud83d\ude00`},
		"an allowed secret":         {leak.Rules{Secrets: true, Allow: []string{key}}, key, "", ""},
		"inside an allowed text":    {leak.Rules{Values: []string{"acme"}, Allow: []string{"acme air"}}, "Acme Air, ACME", "", "a listed value: ACME"},
		"more than is allowed": {
			leak.Rules{PersonalData: true, Allow: []string{"bob@example.com"}}, "bob@example.com jimbob@example.com", "", "an e-mail address: jimbob@example.com",
		},
	} {
		if got := found(leak.New(test.rules), test.text, test.supplied); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestFindingsLieInsideTheTextAndInOrder(t *testing.T) {
	pieces := []string{`\`, `\u00`, `\ud83d`, "\xff", "@", "://", ":", "+", "(", ")", "-", ".", " ", "1", "415", "DE89", "tel ", "ssn ", "-----BEGIN ", "-----END ", "É"}
	for _, value := range []string{"4111111111111111", "PRIVATE KEY", "sk-", "eyJ", "bearer ", "a.bc", random(20)} {
		pieces = append(pieces, value, value[:len(value)/2])
	}
	finder := leak.New(leak.Rules{Secrets: true, PersonalData: true, Values: []string{"é"}, Allow: []string{"1 é"}})
	rapid.Check(t, func(t *rapid.T) {
		whole := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 20, 60).Draw(t, "pieces"), "")
		for cut := range len(whole) {
			previous := 0
			for _, finding := range finder.Find(whole[:cut]) {
				if finding.Start < previous || finding.End <= finding.Start || finding.End > cut {
					t.Fatalf("%+v in %q", finding, whole[:cut])
				}
				previous = finding.Start
			}
		}
	})
}

const clean = "Your reservation ZFA04Y on flight HAT136 leaves JFK on 2024-05-20 at 15:00. The total is $1,255.50, " +
	"charged to credit_card_4421486. Is there anything else that I can help you with today? "

func TestPlainTextAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(10, func() { everything.Find(clean) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// The recording's only personal data of these kinds are its customers' addresses, at two domains.
func TestNoFalseAlarmOnTauBench(t *testing.T) {
	data, err := os.ReadFile("../../../shared/data/tau-bench/gpt-4o-airline.json")
	if err != nil {
		t.Skip(err)
	}
	var records []struct {
		Traj []struct {
			Content   string
			ToolCalls []struct{ Function struct{ Arguments string } } `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(data, &records); err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, record := range records {
		for _, message := range record.Traj {
			if message.Content != "" {
				texts = append(texts, message.Content)
			}
			for _, call := range message.ToolCalls {
				texts = append(texts, call.Function.Arguments)
			}
		}
	}
	got, want, size := map[leak.Kind]int{}, map[leak.Kind]int{}, 0
	for _, text := range texts {
		size += len(text)
		want["an e-mail address"] += strings.Count(text, "@example.com") + strings.Count(text, "@gmail.com")
		for _, finding := range everything.Find(text) {
			got[finding.Kind]++
		}
	}
	t.Logf("%d texts, %d bytes: %v", len(texts), size, got)
	if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The repeated starts would show a scan that is not linear.
func BenchmarkFind(b *testing.B) {
	for _, test := range [][2]string{
		{"clean", clean}, {"escaped", escape(`"` + clean + "\n")}, {"digits", "1 "}, {"prefixes", "sk-"}, {"headers", "eyJ-"}, {"ats", "a@"}, {"backslashes", `\`},
	} {
		text := strings.Repeat(test[1], 1<<18/len(test[1]))
		b.Run(test[0], func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				everything.Find(text)
			}
		})
	}
}

func TestTheQuickLookMissesNothing(t *testing.T) {
	parts := []string{" ", "-", ".", "+", "(", ")", "\u2011", "a", "B", "1", "23", "4567", "tel ", "ssn ", "Bearer ", "://a:b@", "sk-", "eyJa.eyJ", random(10)}
	for value := range leaks {
		parts = append(parts, value)
	}
	slices.Sort(parts)
	for range 20 {
		rapid.Check(t, func(t *rapid.T) {
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 8).Draw(t, "parts"), "")
			if got := found(everything, text); got != "" && !leak.Possible(text) {
				t.Fatalf("%q holds %s", text, got)
			}
		})
	}
}
