package words

import (
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for text, want := range map[string]string{"": "", "Refund #W12, refund it!": "it refund w12", "注文W12を": "w12 を 文 注", "オーダー7": "7 オ ダ ー"} {
		if got := strings.Join(Of(text), " "); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
