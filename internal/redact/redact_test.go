package redact_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/redact"
	"github.com/evalatch/evalatch/internal/trace"
	_ "github.com/evalatch/evalatch/test/seeded" // the same cases each time
)

var listed = &v1alpha1.Redaction{Fields: []string{"first_name", "address", "amount", "state"}, Patterns: []string{`(?P<order>#W\d+)`, `ZX\d\d`}}

func rules(t testing.TB, specs ...*v1alpha1.Redaction) *redact.Rules {
	t.Helper()
	r, err := redact.New(specs...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var examples = map[string]string{
	`"Write to Mia@Example.com, mia@example.com or bob@example.com."`:  `"Write to [EMAIL_1], [EMAIL_1] or [EMAIL_2]."`,
	`["4155550134","+1 415 555 0134","(415) 555-0134","415-555-0135"]`: `["[PHONE_1]","[PHONE_1]","[PHONE_1]","[PHONE_2]"]`,
	`{"phone":"020 7946 0958","n":4111111111111111}`:                   `{"phone":"[PHONE_1]","n":"[CARD_1]"}`,
	`["DE89370400440532013000","DE89 3704 0044 0532 0130 00"]`:         `["[IBAN_1]","[IBAN_1]"]`,
	`["Hi MIA of Miami",{"firstName":"Mia"},"mia_li_3"]`:               `["Hi [FIRST_NAME_1] of Miami",{"firstName":"[FIRST_NAME_1]"},"[FIRST_NAME_1]_li_3"]`,
	`{"first_name":"太郎","say":"山田太郎さん"}`:                               `{"first_name":"[FIRST_NAME_1]","say":"山田[FIRST_NAME_1]さん"}`,
	`{"address":{"zip":78750,"in":["IN"],"x":null},"say":"in IN"}`:     `{"address":{"zip":"[ADDRESS_1]","in":["[ADDRESS_2]"],"x":null},"say":"in [ADDRESS_2]"}`,
	`[{"amount":1250.5},{"amount":15},"$1,250.50 on 2024-05-15"]`:      `[{"amount":"[AMOUNT_1]"},{"amount":"[AMOUNT_2]"},"$[AMOUNT_1] on 2024-05-15"]`,
	`"{\"amount\": 30, \"a\": \"\\u00e9\\nbob\\u0040example.com\"}"`:   `"{\"amount\": \"[AMOUNT_1]\", \"a\": \"\\u00e9\\n[EMAIL_1]\"}"`,
	`"got {'first_name': 'Mia'} and {\"first_name\": \"Bo"`:            `"got {'first_name': '[FIRST_NAME_1]'} and {\"first_name\": \"[FIRST_NAME_2]"`,
	`{"#W12":1,"a@example.com":2,"A@example.com":"ZX12"}`:              `{"[ORDER_1]":1,"[EMAIL_1]":2,"[EMAIL_1][SPELLING_3]":"[MATCH_1]"}`,
	`{"db_password":"hunter2","say":"hunter2 /x?api_key=abc1&b"}`:      `{"db_password":"[SECRET_1]","say":"[SECRET_1] /x?api_key=[SECRET_2]&b"}`,
	`["a@example.com","[EMAIL_1]"]`:                                    `["[EMAIL_2]","[EMAIL_1]"]`,

	`"db:\n  password: hunter2\r\n- first_name: 'Mary Ann'\nHi Mary Ann"`:    `"db:\n  password: [SECRET_1]\r\n- first_name: '[FIRST_NAME_1]'\nHi [FIRST_NAME_1]"`,
	`"Password: must be long\nsecret: false\ntoken: short\nthe state: open"`: "",

	`{"authorization":"granted","password":{"type":"string"},"secret":false,"at":"2024-05-15 15:00:00","flight":"HAT136"}`: "",
}

func TestWhatGoesAndWhatStays(t *testing.T) {
	r := rules(t, nil, listed)
	for input, want := range examples {
		if want == "" {
			want = input
		}
		if got := string(r.Begin().JSON([]byte(input))); got != want {
			t.Errorf("%s\n gave %s\n want %s", input, got, want)
		}
		if again := string(r.Begin().JSON([]byte(want))); again != want {
			t.Errorf("%s\n then gave %s", want, again)
		}
	}
}

func TestAReplyKeepsItsNamesAndIDs(t *testing.T) {
	const native = `{"output":"Done, Mia.","events":[{"state":"mia"},{"tool":"mia","result":{"first_name":"Mia","state":"TX"},"callId":"415-555-0134"}],` +
		`"state":{"n":1},"turns":[{"input":"I am Mia"}]}`
	want := strings.NewReplacer("Mia", "[FIRST_NAME_1]", "TX", "[STATE_1]").Replace(native)
	if got := string(rules(t, listed).Begin().Native([]byte(native))); got != want {
		t.Errorf("Native gave %s", got)
	}
	parsed, _ := trace.ParseNative([]byte(native))
	rules(t, listed).Begin().Reply(parsed.Reply)
	if got, _ := parsed.Reply.Trace(); string(got.Native) != want {
		t.Errorf("Reply gave %s", got.Native)
	}
}

func TestTheDatasetsOwnValuesStayButForSecrets(t *testing.T) {
	session := rules(t, listed).Begin()
	session.Keep([]byte(`{"input":"I am\nMia (MIA@example.com), password hunter2, from Bobville"}`))
	got := session.JSON([]byte(`[{"first_name":"Mia","password":"hunter2"},{"first_name":"Bob"},"mia@example.com a@example.com"]`))
	if want := `[{"first_name":"Mia","password":"[SECRET_1]"},{"first_name":"[FIRST_NAME_1]"},"mia@example.com [EMAIL_1]"]`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestBadRulesAreNamed(t *testing.T) {
	for want, spec := range map[string]v1alpha1.Redaction{
		"patterns[1]: `(a` is no RE2": {Patterns: []string{"a", "(a"}},
		"`a*` matches the empty text": {Patterns: []string{"a*"}},
		`fields[0]: " " names no key`: {Fields: []string{" "}},
	} {
		if _, err := redact.New(&spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPlaceholdersAreListedAndFilled(t *testing.T) {
	const text = "[[FIRST_NAME_2] [EMAIL_1] [FIRST_NAME_2] [TODO] [a_1] [A_0] [A_]"
	if diff := cmp.Diff([]redact.Placeholder{{Label: "FIRST_NAME", Number: 2}, {Label: "EMAIL", Number: 1}}, redact.Placeholders(text)); diff != "" {
		t.Error(diff)
	}
	filled := redact.Fill(text, func(p redact.Placeholder) string { return p.Label })
	if filled != "[FIRST_NAME EMAIL FIRST_NAME [TODO] [a_1] [A_0] [A_]" || redact.Holds(filled) || !redact.Holds(text) {
		t.Errorf("got %s", filled)
	}
}
