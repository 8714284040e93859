package notify

import (
	"fmt"
	"io"
	"strings"

	"github.com/evalatch/evalatch/api/v1alpha1"
)

// Slack refuses a message with a longer section.
const maxSection = 3000

// slackMessage holds only plain text, since agents and users write parts of it.
type slackMessage struct {
	// Text is what a push notification shows.
	Text     string       `json:"text"`
	Markdown bool         `json:"mrkdwn"`
	Unfurl   bool         `json:"unfurl_links"`
	Blocks   []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji bool   `json:"emoji"`
}

// Mentions and links are written in angle brackets.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func forSlack(notice *Notice) slackMessage {
	message := slackMessage{Text: slackEscaper.Replace(headline(notice))}
	for _, text := range []string{headline(notice), notice.Message, details(notice.Record)} {
		if text != "" {
			plain := slackText{Type: "plain_text", Text: v1alpha1.Truncate(slackEscaper.Replace(text), maxSection)}
			message.Blocks = append(message.Blocks, slackBlock{Type: "section", Text: plain})
		}
	}
	return message
}

func headline(notice *Notice) string {
	gate := fmt.Sprintf("ReleaseGate %s/%s", notice.Namespace, notice.Gate)
	switch notice.Event {
	case EventBlocked:
		return fmt.Sprintf("%s holds a release: %s (%s)", gate, notice.Verdict, notice.Reason)
	case EventOverridden:
		return gate + " was overridden"
	case EventWarning:
		return gate + " passed a release with warnings"
	default:
		return fmt.Sprintf("%s warns: %s (%s)", gate, notice.Event, notice.Reason)
	}
}

func details(record *v1alpha1.ReleaseRecord) string {
	if record == nil {
		return ""
	}
	lines := []string{fmt.Sprintf("Revision %s on dataset %s %s", record.Revision.Short(), record.Dataset.Name, record.Dataset.Version)}
	if record.Score != "" {
		lines = append(lines, fmt.Sprintf("Run %s: %s", record.Run, record.Score))
	}
	if failed := record.FailedHighRisk; failed != nil {
		lines = append(lines, fmt.Sprintf("Failed high-risk scenarios (%d): %s", failed.Count, strings.Join(failed.IDs, ", ")))
	}
	for _, warning := range record.Warnings {
		lines = append(lines, "Warning: "+string(warning))
	}
	for _, image := range record.Images {
		lines = append(lines, "Image: "+image.Name)
	}
	return strings.Join(lines, "\n")
}

// slackAdvice explains the code that Slack gives as the body of a refusal. It is empty for any other text, which could repeat the URL.
func slackAdvice(body io.Reader) string {
	code, _ := io.ReadAll(io.LimitReader(body, 64)) // the status alone will do
	switch strings.TrimSpace(string(code)) {
	case "channel_is_archived":
		return "the channel is archived; restore it, or make a webhook for another"
	case "channel_not_found", "user_not_found":
		return "the channel is gone; make a webhook for another"
	case "action_prohibited", "posting_to_general_channel_denied":
		return "the webhook may not post there; ask the workspace's administrator"
	case "invalid_token", "no_service", "no_service_id", "no_active_hooks", "no_team", "team_disabled":
		return "Slack has no such webhook, or has disabled it; check the URL, or make a new one"
	default:
		return ""
	}
}
