package trial

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/evalatch/evalatch/api/v1alpha1"
	"github.com/evalatch/evalatch/internal/target"
)

// AgentSecretPrefix starts the names of the variables in which a shard has the secrets of its sidecar.
const AgentSecretPrefix = "EVALATCH_AGENT_SECRET_"

// agentSecrets has those values redacted. A trial that repeats one is still graded, since a Secret may as well hold a model's name.
func agentSecrets(environment []string) *v1alpha1.Redaction {
	rules := &v1alpha1.Redaction{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		if value = strings.TrimSpace(value); strings.HasPrefix(name, AgentSecretPrefix) && len(value) >= target.Unmistakable && utf8.ValidString(value) {
			rules.Patterns = append(rules.Patterns, "(?P<secret>"+regexp.QuoteMeta(value)+")")
		}
	}
	return rules
}
