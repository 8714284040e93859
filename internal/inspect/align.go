package inspect

import (
	"slices"

	"github.com/evalatch/evalatch/internal/jsonvalue"
)

// maxAlignedPairs bounds the table that finds the best alignment. Longer trajectories are lined up by position.
const maxAlignedPairs = 4_000_000

// Difference says how the two sides of a row relate.
type Difference string

// The differences.
const (
	Same Difference = "same"
	// Changed is one call with other arguments, or one that failed on one side only.
	Changed   Difference = "changed"
	OnlyLeft  Difference = "onlyLeft"
	OnlyRight Difference = "onlyRight"
)

// Row is a line of two trajectories side by side.
type Row struct {
	Difference Difference `json:"difference"`
	Left       *Step      `json:"left,omitzero"`
	Right      *Step      `json:"right,omitzero"`
}

// likeness is what two steps must share to be one call, and to be the same call.
type likeness struct{ call, manner string }

func likenessOf(steps []*Step) []likeness {
	all := make([]likeness, len(steps))
	for i, step := range steps {
		args, _ := jsonvalue.Canonical(step.Args) // absent arguments are alike
		if step.Error != "" {
			args = append(args, '!')
		}
		all[i] = likeness{string(step.Kind) + " " + step.Name, string(args)}
	}
	return all
}

// worth prefers pairing equal calls to pairing calls of one name.
func (l likeness) worth(other likeness) int32 {
	switch {
	case l == other:
		return 3
	case l.call == other.call:
		return 2
	default:
		return 0
	}
}

// Align lines up two trajectories so that as many calls as possible face their like. Each keeps its order.
func Align(left, right *Story) (rows []Row) {
	ls, rs := left.Steps(), right.Steps()
	a, b := likenessOf(ls), likenessOf(rs)
	var best [][]int32
	if len(a)*len(b) <= maxAlignedPairs {
		best = bestWorths(a, b)
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		both := i < len(a) && j < len(b)
		switch {
		case both && a[i].worth(b[j]) > 0 && (best == nil || best[i][j] == best[i+1][j+1]+a[i].worth(b[j])):
			difference := Changed
			if a[i] == b[j] {
				difference = Same
			}
			rows, i, j = append(rows, Row{difference, ls[i], rs[j]}), i+1, j+1
		case j == len(b), both && best == nil && i <= j, both && best != nil && best[i][j] == best[i+1][j]:
			rows, i = append(rows, Row{Difference: OnlyLeft, Left: ls[i]}), i+1
		default:
			rows, j = append(rows, Row{Difference: OnlyRight, Right: rs[j]}), j+1
		}
	}
	return rows
}

// bestWorths has at i, j the most that aligning a[i:] with b[j:] is worth.
func bestWorths(a, b []likeness) [][]int32 {
	best := slices.Collect(slices.Chunk(make([]int32, (len(a)+1)*(len(b)+1)), len(b)+1))
	for i := len(a) - 1; i >= 0; i-- {
		for j := len(b) - 1; j >= 0; j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+a[i].worth(b[j]))
		}
	}
	return best
}
