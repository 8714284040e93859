package production_test

import (
	"testing"

	"github.com/evalatch/evalatch/internal/production"
)

func TestAToolActsUnlessItsNameSaysThatItReads(t *testing.T) {
	for acts, tools := range map[bool][]string{
		true:  {"refund", "update_list", "get_or_create_user", "check_in", "getaway", "search__delete", "返金", ""},
		false: {"get_order", "getOrder", "ListOrders", "mcp__shop__find_user", "orders.search", "check_permission", "think"},
	} {
		for _, tool := range tools {
			if production.Acts(tool) != acts {
				t.Errorf("Acts(%q) is not %v", tool, acts)
			}
		}
	}
}
