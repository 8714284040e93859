package trial

import (
	"testing"

	"github.com/evalatch/evalatch/internal/redact"
)

func TestASidecarsSecretsAreRedactedWhateverTheirForm(t *testing.T) {
	rules, err := redact.New(agentSecrets([]string{
		AgentSecretPrefix + "0=correct (horse) battery\n", AgentSecretPrefix + "1_MODE=good", AgentSecretPrefix + "2=\xff0123456789abcdef", "PATH=/usr/local/bin:/usr/bin",
	}))
	if err != nil {
		t.Fatal(err)
	}
	const said, want = `{"output":"good: correct (horse) battery in /usr/local/bin:/usr/bin"}`, `{"output":"good: [SECRET_1] in /usr/local/bin:/usr/bin"}`
	if got := string(rules.Begin().Native([]byte(said))); got != want {
		t.Errorf("got %s", got)
	}
}
