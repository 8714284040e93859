package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// WebhookKey identifies a webhook wherever it stands in the gate's list. Nothing from a Secret goes into it.
func WebhookKey(webhook v1alpha1.Notification) string {
	parts := []string{string(cmp.Or(webhook.Format, v1alpha1.FormatJSON)), webhook.URL}
	if secret := webhook.URLSecret; secret != nil {
		parts = append(parts, string(secret.Name), secret.Key)
	}
	return digest(parts)
}

// ID identifies the delivery of a notice to one webhook, for the store and the receiver alike.
func (n *Notice) ID(webhook v1alpha1.Notification) string {
	return n.Namespace + "/" + n.Gate + "/" + digest(append([]string{WebhookKey(webhook), string(n.Event)}, n.occasion...))
}

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}
