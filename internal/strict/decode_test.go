package strict_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/strict"
)

func TestDecodeRefuses(t *testing.T) {
	const quoteAdvice = "is empty; fill it in or remove it, and put text that starts with ! in quotes"
	for written, want := range map[string]string{
		`{"expect":{"forbiden":[]}}`:                         `expect.forbiden: unknown field; did you mean "forbidden"?`,
		`{"ID":"a"}`:                                         `ID: unknown field; did you mean "id"?`,
		`{"expect":{"order":[{"after":{}}]}}`:                "expect.order[0].after: unknown field; use one of first, then, same, once",
		`{"expect":{"required":[{"tool":"a"},{"arg":{}}]}}`:  `expect.required[1].arg: unknown field; did you mean "args"?`,
		`{"id":1042}`:                                        "id: must be text, but reads as 1042; put it in quotes",
		`{"expect":{"output":{"contains":[false]}}}`:         "expect.output.contains[0]: must be text, but reads as false; put it in quotes",
		`{"expect":{"forbidden":{"tool":"a"}}}`:              "expect.forbidden: must be a list, not a mapping of fields",
		`{"expect":{"order":[{"once":"yes"}]}}`:              "expect.order[0].once: must be true or false, not text",
		`{"expect":{"limits":{"toolCalls":1.5}}}`:            "expect.limits.toolCalls: must be a whole number, not 1.5",
		`{"expect":{"required":[{"max":3000000000}]}}`:       "expect.required[0].max: value out of range",
		`{"expect":{"forbidden":null}}`:                      "expect.forbidden: is empty; fill it in or remove it",
		`{"expect":{"forbidden":[null]}}`:                    "expect.forbidden[0]: is empty; fill it in or remove it",
		`{"expect":{"required":[{"tool":"a","args":null}]}}`: "expect.required[0].args: is empty; fill it in or remove it",
		`{"expect":{"required":[{"tool":"a","where":""}]}}`:  "expect.required[0].where: " + quoteAdvice,
		`{"expect":{"cel":""}}`:                              "expect.cel: " + quoteAdvice,
		`{"id":"a","id":"b"}`:                                "id is given twice; keep one",
		`{"id":true,"tags":"a"}`:                             "id: must be text, but reads as true; put it in quotes\ntags: must be a list, not text",
	} {
		if got := strict.Decode([]byte(written), new(v1alpha1.Scenario), "expect").Error(); got != want {
			t.Errorf("%s:\n got %s\nwant %s", written, got, want)
		}
	}
}

func TestDecodeAccepts(t *testing.T) {
	for written, want := range map[string]v1alpha1.Scenario{
		`{"risk":null,"tier":"","input":""}`:                   {Input: new("")},
		`{"expect":{"output":{"equals":"","contains":"a"}}}`:   {Expect: v1alpha1.Expect{Output: &v1alpha1.Output{Equals: new(""), Contains: []string{"a"}}}},
		`{"expect":{"limits":{"toolCalls":6.0,"tokens":1e3}}}`: {Expect: v1alpha1.Expect{Limits: &v1alpha1.Limits{ToolCalls: new(int64(6)), Tokens: new(int64(1000))}}},
		`{"expect":{"state":{"any":null,"key":""}}}`:           {Expect: v1alpha1.Expect{State: []byte(`{"any":null,"key":""}`)}},
	} {
		var got v1alpha1.Scenario
		if err := strict.Decode([]byte(written), &got, "expect").Err(); err != nil {
			t.Errorf("%s: %v", written, err)
		} else if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", written, diff)
		}
	}
}

func TestProblemsShowTheFirstTwentyWithTheirPlaces(t *testing.T) {
	var inner, all strict.Problems
	inner.Add("", "is wrong")
	for range 22 {
		inner.Add("id", "is missing")
	}
	all.Include("cases.yaml", inner)
	want := "cases.yaml: is wrong\n" + strings.Repeat("cases.yaml: id: is missing\n", 19) + "and 3 more"
	if diff := cmp.Diff(want, all.Error()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
