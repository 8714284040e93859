package formula

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/debug"
	"pgregory.net/rapid"

	"github.com/evalatch/evalatch/test/seeded"
)

var (
	overAB   = Over("a", "b")
	rawBytes = regexp.MustCompile(`(?i)rb["']`)
)

// parsersAgree holds the quick parser to the one that is generated from CEL's grammar.
var parsersAgree = seeded.Property{
	Examples: []string{
		`a.filter(c, c.tool == "refund").all(c, double(c.args.amount) * 1.2 <= 100.0)`,
		`a.exists(e, has(e.handoff) && e.handoff != 'billing') || !(b in [1, 2u, 0x1F, -3, 1e3, .5])`,
		`a ? b : a ? 1 - -2 - 3 : 4 / 5 % 6 + 7 * 8`, `!!a == !b && a < b == b >= a || - -a > -9223372036854775808`,
		`{"k": a.?b.orValue(''), ?a: b[?0], 1: [?a, null, true,]}[a].c // note`,
		`a.matches(r'\brm\b') && b == b"\xff\377" + '''é"\u00e9\n''' + "\"😀"`, "a.`b-c`.all(k, v, math.greatest(k, v) > 1) && .a.optMap(x, x.size())",
	},
	Holds: func(t rapid.TB, text string) {
		g, err := overAB.env()
		if err != nil {
			t.Fatal(err)
		}
		// They count levels a little differently, and only the quick one takes the prefix rb for br.
		if rawBytes.MatchString(text) {
			return
		}
		if got, want := g.outline(g.parse(text)), g.outline(g.Parse(text)); got != want && !strings.Contains(want, "recursion") {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	},
}

// outline is the tree, and whether its types fit.
func (g grammar) outline(parsed *cel.Ast, issues *cel.Issues) string {
	if err := issues.Err(); err != nil {
		return err.Error()
	}
	tree := debug.ToDebugString(parsed.NativeRep().Expr())
	loosenKeys(parsed.NativeRep())
	_, issues = g.Check(parsed)
	return fmt.Sprint(tree, issues.Err() == nil)
}

func FuzzParse(f *testing.F) { parsersAgree.Fuzz(f) }

func TestBothParsersGiveTheSameTree(t *testing.T) { parsersAgree.Check(t) }

func TestDeepNestingIsRefused(t *testing.T) {
	for _, around := range [][2]string{{"(", ")"}, {"[", "]"}, {"", ".b"}, {"", " + a"}, {"a ? b : ", ""}} {
		if _, err := overAB.Compile(strings.Repeat(around[0], 300) + "a" + strings.Repeat(around[1], 300)); err == nil || !strings.Contains(err.Error(), "recursion") {
			t.Errorf("%q: got %v", around, err)
		}
	}
}
