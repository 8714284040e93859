package dataset_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

func TestSelect(t *testing.T) {
	content := mustBuild(t, scenario("id: e, risk: low, tags: [slow]")+scenario("id: d, tier: edge")+scenario("id: c, tier: golden, tags: [smoke, slow]")+
		scenario("id: b, risk: high")+scenario("id: a, risk: high, tier: negative, tags: [smoke]"))
	type result struct {
		IDs                     string
		UnknownIDs, UnknownTags []string
		MatchedNothing          bool
	}
	for _, test := range []struct {
		selection    string
		keepHighRisk bool
		want         result
	}{
		{"null", false, result{IDs: "a b c d e"}},
		{"{}", false, result{IDs: "a b c d e"}},
		{"risks: [medium, low]", false, result{IDs: "c d e"}},
		{"tiers: [edge, golden]", false, result{IDs: "c d"}},
		{"tags: [smoke, slow]", false, result{IDs: "a c e"}},
		{"{risks: [high], tags: [smoke]}", false, result{IDs: "a"}},
		{"{ids: [e, a, a], risks: [low]}", false, result{IDs: "e"}},
		{"{ids: [a, z], tags: [smoke, fast]}", false, result{IDs: "a", UnknownIDs: []string{"z"}, UnknownTags: []string{"fast"}}},
		{"{risks: [low], tags: [smoke]}", false, result{MatchedNothing: true}},
		{"sample: {size: 9}", false, result{IDs: "a b c d e"}},
		{"{risks: [low], sample: {size: 1}}", true, result{IDs: "a b e"}},
		{"{risks: [low], tags: [smoke]}", true, result{IDs: "a b", MatchedNothing: true}},
		// A stored run selects again when it is resumed, so the sample of a seed must never change.
		{"sample: {size: 2}", false, result{IDs: "a d"}},
		{"sample: {size: 2, seed: 7}", false, result{IDs: "c e"}},
	} {
		var selection *v1alpha1.Selection
		if err := yaml.UnmarshalStrict([]byte(test.selection), &selection); err != nil {
			t.Fatal(err)
		}
		got := content.Select(selection, test.keepHighRisk)
		if diff := cmp.Diff(test.want, result{ids(got.Scenarios), got.UnknownIDs, got.UnknownTags, got.MatchedNothing}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.selection, diff)
		}
	}
}

func TestANewScenarioDisplacesAtMostOneOfASample(t *testing.T) {
	var text string
	var before []string
	for id := 'z'; id >= 'a'; id-- {
		text += jsonScenario(string(id))
		var after []string
		for _, entry := range mustBuild(t, text).Select(&v1alpha1.Selection{Sample: &v1alpha1.Sample{Size: 5}}, false).Scenarios {
			if after = append(after, entry.ID); entry.ID != string(id) && !slices.Contains(before, entry.ID) {
				t.Fatalf("adding %c to a dataset with the sample %v brought in %s", id, before, entry.ID)
			}
		}
		before = after
	}
	if len(before) != 5 {
		t.Errorf("the sample is %v, want 5 scenarios", before)
	}
}
